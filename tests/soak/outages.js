import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mock } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, MemorySaver } from "@langchain/langgraph";
import Sqlite from "better-sqlite3";
import { testApprover, testService } from "callseal/testing";
import { POSTGRES_FOLDER, query } from "../support/postgres-server.js";
import { ASK, codeOf, lastReply, payingAgent } from "./payer.js";
import { runProgram, verifiedIntents } from "./support.js";

const YEAR_MS = 365 * 86_400_000;

export function payer(options) {
  const effects = [];
  const agent = payingAgent((thread) => effects.push(thread), {
    checkpointer: new MemorySaver(),
    ...options,
  });
  const pay = async (thread, input = ASK) =>
    lastReply(await agent.invoke(input, { configurable: { thread_id: thread } }));
  return {
    seal: agent.seal,
    pay,
    async succeeds(thread, input) {
      assert.equal((await pay(thread, input)).content, "paid");
    },
    async isDenied(thread, reason, input) {
      // The same failure is logged only once a minute.
      globalThis[Symbol.for("callseal.failures")]?.logged.clear();
      const log = mock.method(console, "error", () => {});
      const reply = await pay(thread, input);
      const logged = log.mock.calls.map((call) => call.arguments[0].split("\n    at ")[0]).join("\n");
      log.mock.restore();
      assert(!effects.includes(thread), `The call in "${thread}" ran.`);
      assert.match(`${codeOf(reply)} ${reply.content} ${logged}`, reason);
      return logged || reply.content;
    },
    /** `claimed` are the denied threads whose call the service had signed. */
    async finish(store, claimed = []) {
      await agent.seal.close();
      const signed = (await verifiedIntents(store)).map(({ thread }) => thread);
      assert.deepEqual(signed.sort(), [...effects, ...claimed].sort());
    },
  };
}

/** `during` starts the fault, runs what it is given, and ends the fault. */
async function outage(store, reason, during, options = store) {
  const agent = payer(options);
  await agent.succeeds("before");
  const said = await during(() => agent.isDenied("during", reason));
  await agent.succeeds("after");
  await agent.finish(store);
  return said;
}

/** A limit on the size of this process's files stands in for the disk. */
export function fullDisk(_, store) {
  const limit = (bytes) => runProgram("prlimit", ["--pid", String(process.pid), `--fsize=${bytes}:`]);
  return outage(store, /gate_unavailable.*cannot be written.*disk/s, async (call) => {
    await limit(1);
    return call().finally(() => limit("unlimited"));
  });
}

export function lockedDatabase(_, store) {
  return outage(store, /gate_unavailable.*locked/s, (call) => {
    const other = new Sqlite(join(store.home, "callseal.db")).exec("begin immediate");
    return call().finally(() => other.close());
  });
}

export async function corruptDatabase({ random }, store) {
  const first = payer(store);
  await first.succeeds("before");
  await first.seal.close();
  const file = join(store.home, "callseal.db");
  const sound = readFileSync(file);
  const noise = (from) => sound.map((byte, index) => (index < from ? byte : random(256)));
  let said;
  for (const damaged of [noise(0), noise(4096), sound.subarray(0, 5000)]) {
    writeFileSync(file, damaged);
    const agent = payer(store);
    said = await agent.isDenied("during", /gate_unavailable.*(not a database|malformed)/s);
    await agent.seal.close();
  }
  writeFileSync(file, sound);
  const restored = payer(store);
  await restored.succeeds("after");
  await restored.seal.close();
  assert.equal((await verifiedIntents(store)).length, 2);
  return said;
}

export async function restartedPostgres({ scratch }, store) {
  const [{ data_directory: folder }] = await query(store.database, "show data_directory");
  const { uid, gid } = statSync(folder);
  const asOwner = { uid, gid, cwd: folder, stdio: "ignore" };
  const service = await testService({ ...store, log: () => {} });
  let server;
  process.once("exit", () => server?.kill("SIGQUIT"));
  async function whileDown(call) {
    await runProgram(join(POSTGRES_FOLDER, "pg_ctl"), ["stop", "-D", folder, "-m", "immediate"], asOwner);
    const said = await call();
    const listen = ["-D", folder, "-h", "127.0.0.1", "-p", new URL(store.database).port, "-k", ""];
    server = spawn(join(POSTGRES_FOLDER, "postgres"), listen, asOwner);
    for (let tries = 0; tries < 600; tries++, await sleep(100)) {
      if (await query(store.database, "select 1").catch(() => false)) break;
    }
    return said;
  }
  const options = { service: { ...service, deadlineMs: 3000 }, home: join(scratch, "restart") };
  const said = await outage(store, /gate_unavailable.*(store|database|PostgreSQL)/is, whileDown, options);
  await service.close();
  server.kill("SIGQUIT");
  await once(server, "exit");
  return said;
}

export async function jumpingClock(_, store) {
  const agent = payer({ ...store, rule: { risk: "destructive" } });
  const approver = await testApprover(agent.seal);
  const wake = () => new Command({ resume: "wake" });
  async function approved(thread) {
    await agent.pay(thread);
    for (const { id } of await agent.seal.pending()) await approver.approve(id);
  }
  const { now } = Date;
  let said;
  try {
    await approved("forward");
    Date.now = () => now() + YEAR_MS;
    said = await agent.isDenied("forward", /expired/, wake());
    Date.now = () => now() - YEAR_MS;
    await approved("back");
    await agent.succeeds("back", wake());
  } finally {
    Date.now = now;
  }
  await approved("after");
  await agent.succeeds("after", wake());
  await agent.finish(store);
  return said;
}
