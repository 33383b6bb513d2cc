// Signed calls a second on PostgreSQL, as the database moves away and replicas are added. Each call is a step of a
// real agent. Usage: node bench/scale.js [costs] [distance] [replicas] [embedded] [shared] [plain] [limited]
import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { tool } from "@langchain/core/tools";
import { z } from "zod";
import { createSeal } from "../dist/index.js";
import { testService } from "../dist/testing/index.js";
import { atADistance } from "../tests/support/distance.js";
import { newKey, POSTGRES_FOLDER, query, startPostgres } from "../tests/support/postgres-server.js";
import { startReplica } from "../tests/support/replica.js";
import { conversation, repliesIn } from "./support/agents.js";
import { times } from "./support/inputs.js";
import { printTable, race } from "./support/measure.js";
import { cpuMicroseconds } from "./support/processes.js";

const CONVERSATIONS = 64;
const STEPS = 5;
const REPLICAS = 4;
const NEAR_MS = 2;
/** So far that four replicas leave two cores some rest, and latency is the limit. */
const FAR_MS = 100;
/** With pages, a seal indexes its activity as a service does. Nothing listens there. */
const PAGES = "http://localhost:1/approvals";
const WRITE = { risk: "write", trustedOutput: true, autoApprove: { amount: { max: 100 } } };
const RULES = {
  plain: WRITE,
  limited: { ...WRITE, limits: [{ sum: "amount", max: 1e9, per: "24h", by: "args.account" }] },
};

/** An application's process. Each message is a number of conversations to hold at once. */
async function serveAgent({ rule, ...options }) {
  const seal = createSeal({ policy: { tools: { pay: RULES[rule] } }, ...options });
  const schema = z.object({ account: z.number(), amount: z.number() });
  const tools = [tool(() => "Paid.", { name: "pay", description: "Pays.", schema })];
  const plays = await Promise.all(
    times(CONVERSATIONS, (index) => {
      const args = { account: process.pid * CONVERSATIONS + index, amount: 25 };
      return conversation({ seal, tools, turns: times(STEPS, () => ({ name: "pay", args })) });
    }),
  );
  process.on("message", async (count) => {
    await Promise.all(plays.slice(0, count).map(async (play) => repliesIn(await play(), STEPS)));
    process.send("done");
  });
  process.on("disconnect", () => seal.close());
  process.send("ready");
}

async function startAgent(options) {
  const child = fork(fileURLToPath(import.meta.url), ["--agent", JSON.stringify(options)]);
  const exited = once(child, "exit");
  const failed = exited.then(() => Promise.reject(new Error("An agent's process stopped.")));
  const reply = () => Promise.race([once(child, "message"), failed]);
  await reply();
  return {
    pid: child.pid,
    hold: (conversations) => child.send(conversations) && reply(),
    stop: () => Promise.all([exited, child.disconnect()]),
  };
}

/** Each gives `count` replicas. Under a shared service, a replica is an agent's process and a service's. */
const WAYS = {
  embedded: (store, rule, count) =>
    Promise.all(times(count, () => startAgent({ ...store, url: PAGES, rule }))),
  async shared(store, rule, count) {
    const { apiKey, agentKey: keyFile, close } = await testService(store);
    const agentKey = readFileSync(keyFile, "utf8");
    await close();
    async function start() {
      const service = await startReplica(store, { quiet: true });
      const agent = await startAgent({ service: { url: service.url, apiKey, agentKey }, rule });
      return { ...agent, servicePid: service.pid, stop: () => agent.stop().then(() => service.stop()) };
    }
    return Promise.all(times(count, start));
  },
};

const rate = (conversations, ms) => (1000 * conversations * STEPS) / ms;

const TOTALS = `select (select sum(pg_total_relation_size(relid)) from pg_stat_user_tables) as stored,
  pg_current_wal_lsn() - '0/0' as logged,
  (select sum(seq) from audit_heads) = (select sum(seq) from activity_cursors) as indexed`;

async function costs([replica], proxy, postgres) {
  async function totalsAfter(rounds) {
    for (let round = 0; round < rounds; round++) await replica.hold(CONVERSATIONS);
    let [row] = await query(proxy.url, TOTALS);
    while (!row.indexed) [row] = await sleep(1000).then(() => query(proxy.url, TOTALS));
    return {
      "agent's CPU µs": cpuMicroseconds(replica.pid),
      "service's": replica.servicePid ? cpuMicroseconds(replica.servicePid) : 0,
      "PostgreSQL's": cpuMicroseconds(postgres.pid),
      "bytes stored": Number(row.stored),
      "bytes of WAL": Number(row.logged),
      "round trips": proxy.roundTrips,
    };
  }
  const rounds = 5;
  const [before, after] = [await totalsAfter(rounds), await totalsAfter(rounds)];
  const calls = rounds * CONVERSATIONS * STEPS;
  return Object.fromEntries(Object.keys(after).map((name) => [name, (after[name] - before[name]) / calls]));
}

async function distance([replica], proxy) {
  const at = (ms) => () => {
    proxy.ms = ms;
    return replica.hold(CONVERSATIONS);
  };
  const ms = await race({ beside: at(0), away: at(NEAR_MS) }, { rounds: 5, warmUp: 1 });
  return {
    "beside, calls/s": rate(CONVERSATIONS, ms.beside),
    [`${NEAR_MS} ms away`]: rate(CONVERSATIONS, ms.away),
    share: ms.beside / ms.away,
  };
}

async function replicas(all, proxy) {
  const each = CONVERSATIONS / REPLICAS;
  const on = (count) => () => Promise.all(all.slice(0, count).map(({ hold }) => hold(each)));
  for (let round = 0; round < 2; round++) await on(REPLICAS)();
  proxy.ms = FAR_MS;
  const ms = await race({ one: on(1), all: on(REPLICAS) }, { rounds: 3, warmUp: 0 });
  proxy.ms = 0;
  return {
    "one, calls/s": rate(each, ms.one),
    [`${REPLICAS} replicas`]: rate(CONVERSATIONS, ms.all),
    "÷ one": (REPLICAS * ms.one) / ms.all,
  };
}

const TRIALS = {
  costs: { measure: costs, count: 1, title: `The cost of one call, among ${CONVERSATIONS} conversations` },
  distance: { measure: distance, count: 1, title: `One replica with ${CONVERSATIONS} conversations` },
  replicas: {
    measure: replicas,
    count: REPLICAS,
    title: `${CONVERSATIONS / REPLICAS} conversations on each replica, with the database ${FAR_MS} ms away`,
  },
};

/** The table's names that are on the command line, or else all of them. */
function chosen(table) {
  const named = Object.keys(table).filter((name) => process.argv.includes(name));
  return named.length > 0 ? named : Object.keys(table);
}

if (process.argv[2] === "--agent") await serveAgent(JSON.parse(process.argv[3]));
else if (!POSTGRES_FOLDER) console.log("PostgreSQL is not installed, so there is nothing to measure.");
else {
  const postgres = await startPostgres();
  for (const { measure, count, title } of chosen(TRIALS).map((name) => TRIALS[name])) {
    const rows = [];
    for (const way of chosen(WAYS)) {
      for (const rule of chosen(RULES)) {
        const proxy = await atADistance(await postgres.newDatabase());
        const started = await WAYS[way]({ database: proxy.url, key: newKey() }, rule, count);
        rows.push({ way, rule, ...(await measure(started, proxy, postgres)) });
        await Promise.all(started.map(({ stop }) => stop()));
      }
    }
    printTable(title, rows);
  }
  await postgres.stop();
}
