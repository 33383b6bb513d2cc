// With 10,000 requests pending: the inbox's answers, what waiting costs, and how soon an answer wakes its waiter.
// Usage: node bench/inbox.js [pages | waiting]
import { setTimeout as sleep } from "node:timers/promises";
import { enrollSoftwarePasskey, openCore, proofChallenge, run } from "../dist/internals/service.js";
import { testService } from "../dist/testing/index.js";
import { newKey, POSTGRES_FOLDER, startPostgres } from "../tests/support/postgres-server.js";
import { askPerson, connectAgent } from "../tests/support/replica.js";
import { median, printTable, scratchFolder } from "./support/measure.js";

const REQUESTS = 10_000;
const TARGET_MS = 1000;
const IDLE_MS = 2000;
const ANSWERS = 15;

/** Gives `use` a service with its agent, and two more connections to its store. */
async function withService(store, use) {
  const service = await testService(store);
  const [core, other] = [await openCore(store), await openCore(store)];
  try {
    return await use({ service, core, other, agent: await connectAgent(service) });
  } finally {
    await Promise.all([core.close(), other.close(), service.close()]);
  }
}

async function signIn(core, url) {
  const passkey = await enrollSoftwarePasskey(core, "on-call", "approver");
  const { nonce } = await (await fetch(`${url}/api/console/nonce`)).json();
  const proof = { nonce, assertion: passkey.sign(proofChallenge("sign-in", {}, nonce), url) };
  const reply = await fetch(`${url}/api/console/sign-in`, {
    method: "POST",
    headers: { origin: url },
    body: JSON.stringify({ proof }),
  });
  return reply.headers.get("set-cookie").split(";")[0];
}

async function timePages({ service, core, agent }) {
  const ids = [];
  while (ids.length < REQUESTS)
    ids.push(
      ...(await Promise.all(
        Array.from({ length: 50 }, (_, n) => askPerson(agent, `task-${ids.length + n}`)),
      )),
    );
  const cookie = await signIn(core, service.url);
  for (const [label, query, times] of [
    ["A process's first page", "", 1],
    ["The first page", "", 11],
    ["A late page", `after=${ids.at(-200)}`, 11],
    ["A search", `search=acct-1+${ids.at(-1)}`, 11],
  ]) {
    const samples = [];
    let page;
    while (samples.length < times) {
      const start = performance.now();
      page = await (await fetch(`${service.url}/api/console/inbox?${query}`, { headers: { cookie } })).json();
      samples.push(Math.round(performance.now() - start));
    }
    const ms = median(samples);
    console.log(`${label}, ${page.found} found of ${page.waiting}: ${ms} ms`);
    if (ms > TARGET_MS || page.waiting !== REQUESTS) process.exitCode = 1;
  }
}

/** This process's share of a core, in percent. It leaves out the database server's. */
async function idleCpu() {
  await sleep(500);
  const [cpu, start] = [process.cpuUsage(), performance.now()];
  await sleep(IDLE_MS);
  const { user, system } = process.cpuUsage(cpu);
  return (user + system) / 10 / (performance.now() - start);
}

async function timeWaiting({ core, other, agent }) {
  const first = await askPerson(agent, "first");
  await core.journal.commit(
    () => run`with recursive copies (n) as (select 1 union all select n + 1 from copies where n < ${REQUESTS})
      insert into requests (id, call_key, agent, intent, challenge, input_hash, why, terms, status, approvals, expires_at)
      select 'r' || n, 'k' || n, agent, intent, challenge, input_hash, why, terms, status, approvals, expires_at
      from requests cross join copies where id = ${first}`,
  );
  const waits = [];
  const waitFor = (id) => waits.push(core.requests.settled(id).then(() => performance.now(), Boolean));
  async function wakeUpMs(answerer, from) {
    const samples = [];
    for (let n = from; n < from + ANSWERS; n++) {
      waitFor(`r${n}`);
      // Answers fall evenly between two polls.
      await sleep(20 + ((n * 17) % 40));
      const start = performance.now();
      await answerer.requests.reject(`r${n}`, "bench");
      samples.push((await waits.pop()) - start);
    }
    return median(samples);
  }
  const none = await idleCpu();
  waitFor(first);
  const row = { "CPU %, no waiter": none, "one waiter": await idleCpu() };
  row["answer to wake-up, ms"] = await wakeUpMs(core, 1);
  row["from another connection"] = await wakeUpMs(other, 1 + ANSWERS);
  for (let n = 1; n <= REQUESTS; n++) waitFor(`r${n}`);
  await core.requests.find(first);
  return { ...row, "CPU %, all waited for": await idleCpu() };
}

const [part] = process.argv.slice(2);
if (part !== "waiting") await withService({ home: scratchFolder() }, timePages);
if (part !== "pages") {
  const rows = [{ store: "SQLite", ...(await withService({ home: scratchFolder() }, timeWaiting)) }];
  if (POSTGRES_FOLDER) {
    const server = await startPostgres();
    const store = { database: await server.newDatabase(), key: newKey() };
    rows.push({ store: "PostgreSQL", ...(await withService(store, timeWaiting).finally(server.stop)) });
  }
  printTable("Waiting for an answer", rows);
}
