// Durable signed approvals a second, against the ceiling of their parts. Add --memory for 100,000 approvals.
import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Pool } from "undici";
import { verifyEd25519 } from "../dist/internals/client.js";
import { enrollSoftwarePasskey, openCore, run, signerFromSeed } from "../dist/internals/service.js";
import { testService } from "../dist/testing/index.js";
import { newKey, POSTGRES_FOLDER, startPostgres } from "../tests/support/postgres-server.js";
import { askPerson, connectAgent, signCall, startReplica } from "../tests/support/replica.js";
import { median, printTable, race, scratchFolder } from "./support/measure.js";
import { cpuMicroseconds, peakMebibytes } from "./support/processes.js";

const CLIENTS = 64;
const APPROVALS_A_ROUND = 1000;
const ROUNDS = 5;
const USUAL_ARGUMENTS = { to: "acct-1", amount: 25 };
const LARGE_ARGUMENTS = { payments: Array(10).fill(USUAL_ARGUMENTS) };
const signer = signerFromSeed("A".repeat(43));
let tasks = 0;

async function load(count, approve) {
  let left = count;
  const client = async () => {
    while (left-- > 0) await approve();
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
}

const signed = (text) => ({ text, signature: signer.sign(Buffer.from(text)) });
function checked({ text, signature }) {
  if (!verifyEd25519(signer.publicKey, Buffer.from(text), signature)) throw new Error("Bad signature.");
  return text;
}

/** The ceiling: two round trips, and a signature made and checked on each side. Nothing is stored. */
function serveBare() {
  const server = createServer((request, response) => {
    let text = "";
    request.on("data", (chunk) => {
      text += chunk;
    });
    request.on("end", () => {
      const body = JSON.parse(text);
      response.end(JSON.stringify(body.signature ? signed(checked(body)) : { nonce: String(tasks++) }));
    });
  });
  server.listen(0, "127.0.0.1", () => process.send(server.address().port));
  process.on("disconnect", () => process.exit());
}

async function startBare() {
  const child = fork(fileURLToPath(import.meta.url), ["--bare"]);
  const pool = new Pool(`http://127.0.0.1:${(await once(child, "message"))[0]}`);
  const post = async (body) =>
    (await pool.request({ method: "POST", path: "/", body: JSON.stringify(body) })).body.json();
  return {
    approve: async () => checked(await post(signed((await post({})).nonce))),
    stop: () => pool.close().then(() => child.disconnect()),
  };
}

/** From sending a person's assertion until the waiting agent knows. */
async function wakeUpTimes(store, url, agent) {
  const core = await openCore(store);
  const passkey = await enrollSoftwarePasskey(core, "approver", "approver");
  const times = [];
  for (let round = 0; round < 25; round++) {
    const id = await askPerson(agent, `task ${tasks++}`);
    const body = JSON.stringify(passkey.sign((await core.requests.view(id)).challenge, url));
    const woken = agent.settled(id);
    await sleep(20 + round * 2);
    const start = performance.now();
    await fetch(`${url}/api/requests/${id}/approve`, { method: "POST", headers: { origin: url }, body });
    await woken;
    times.push(performance.now() - start);
  }
  await core.close();
  return times;
}

async function memoryUse(url, approve) {
  const rows = [];
  for (let approvals = 20_000; approvals <= 100_000; approvals += 20_000) {
    await load(20_000, approve);
    const metrics = await (await fetch(`${url}/metrics`)).text();
    const mebibytes = (name) => Number(new RegExp(`^${name} (\\d+)`, "m").exec(metrics)[1]) / 2 ** 20;
    const [resident, heap] = ["process_resident_memory_bytes", "nodejs_heap_size_used_bytes"].map(mebibytes);
    rows.push({ approvals, "resident MiB": resident, "heap MiB": heap });
  }
  return rows;
}

/** Nine copies of each claim and record, with keys that fall among the real ones. */
async function storeTenfold(store) {
  const core = await openCore(store);
  await core.journal.commit(function* () {
    for (const [table, key] of Object.entries({ claims: "call_key", audit_records: "writer" })) {
      yield* run([`create temporary table copied_${table} as select * from ${table}`]);
      for (let copy = 1; copy < 10; copy++) {
        yield* run([`update copied_${table} set ${key} = ${key} || '+'`]);
        yield* run([`insert into ${table} select * from copied_${table}`]);
      }
    }
  });
  await core.close();
}

async function compare(approvers, warmUp) {
  const cpu = { service: [], ceiling: [] };
  const round = (name) => async () => {
    const before = cpuMicroseconds(process.pid);
    await load(APPROVALS_A_ROUND, approvers[name]);
    cpu[name].push((cpuMicroseconds(process.pid) - before) / APPROVALS_A_ROUND);
  };
  const ms = await race({ service: round("service"), ceiling: round("ceiling") }, { rounds: ROUNDS, warmUp });
  return {
    "approvals/s": (1000 * APPROVALS_A_ROUND) / ms.service,
    "ceiling/s": (1000 * APPROVALS_A_ROUND) / ms.ceiling,
    share: ms.ceiling / ms.service,
    "CPU µs": median(cpu.service.slice(warmUp)),
    "ceiling's CPU µs": median(cpu.ceiling.slice(warmUp)),
  };
}

async function measure(name, store, bare) {
  const credentials = await testService(store);
  const replica = await startReplica(store, { quiet: true });
  const agentKey = readFileSync(credentials.agentKey, "utf8");
  const agent = await connectAgent({ ...credentials, agentKey, url: replica.url });
  // The person's approval goes to another replica, which is the slower case for the waiting agent.
  const wakeUps = await wakeUpTimes(store, credentials.url, agent).finally(credentials.close);
  async function approve(args = USUAL_ARGUMENTS) {
    const { status } = await agent.verify(await signCall(agent, `task ${tasks++}`, args));
    if (status !== "claimed") throw new Error(`An approval was ${status}.`);
  }
  const row = async (size, args, warmUp) => ({
    size,
    ...(await compare({ service: () => approve(args), ceiling: bare.approve }, warmUp)),
    "server's peak MiB": peakMebibytes(replica.pid),
  });
  try {
    // The first warm-up is long, because the compiler is at work for some thousands of approvals.
    const rows = [await row("usual", USUAL_ARGUMENTS, 6), await row("10× arguments", LARGE_ARGUMENTS, 1)];
    await storeTenfold(store);
    rows.push(await row("10× stored rows", USUAL_ARGUMENTS, 1));
    printTable(`Signed approvals on ${name}, with ${CLIENTS} clients`, rows);
    printTable(`An approval reaches an agent on another replica, on ${name}`, [
      { "median ms": median(wakeUps), "slowest ms": Math.max(...wakeUps) },
    ]);
    if (process.argv.includes("--memory"))
      printTable(`Memory on ${name}`, await memoryUse(replica.url, approve));
  } finally {
    await agent.close();
    await replica.stop();
  }
}

if (process.argv.includes("--bare")) serveBare();
else {
  const bare = await startBare();
  await measure("SQLite", { home: scratchFolder() }, bare);
  if (POSTGRES_FOLDER) {
    const postgres = await startPostgres();
    await measure("PostgreSQL", { database: await postgres.newDatabase(), key: newKey() }, bare).finally(
      postgres.stop,
    );
  } else console.log("PostgreSQL is not installed, so only SQLite is measured.");
  await bare.stop();
}
