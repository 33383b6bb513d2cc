import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { testService } from "callseal/testing";
import { connectAgent, signCall, startReplica } from "../support/replica.js";
import { verifiedIntents } from "./support.js";

const names = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}-${index}`);

/** Yields `count` processes. The next one starts while the last is at work, as start-up is most of a kill's cost. */
async function* startedAhead(count, start) {
  let next = start();
  for (let index = 1; index <= count; index++) {
    const current = await next;
    if (index < count) next = start();
    yield [current, index];
  }
}

function checkEffects(effects, signed) {
  const receipts = new Set(signed);
  assert.equal(new Set(effects).size, effects.length, "An effect happened twice.");
  assert.equal(receipts.size, signed.length, "A call has two receipts.");
  for (const effect of effects) assert(receipts.has(effect), `${effect} took effect and has no receipt.`);
}

async function startVictim() {
  const child = fork(new URL("./victim.js", import.meta.url));
  const exited = once(child, "exit").then(([code, signal]) => signal ?? code);
  const speaks = () => Promise.race([once(child, "message"), exited]);
  await speaks();
  return { child, exited, speaks };
}

export async function killAgents({ scratch, random, kills }, store) {
  const folder = mkdtempSync(join(scratch, "agents-"));
  const lines = (file) =>
    readFileSync(join(folder, file), { encoding: "utf8", flag: "a+" }).split("\n").slice(0, -1);
  const answers = () => new Map(lines("answers").map((line) => line.split(" ")));
  const unanswered = (answered = answers()) => [...new Set(lines("started"))].filter((t) => !answered.has(t));
  const service = store.database && (await testService(store));
  const options = service ? { service, home: join(folder, "home") } : store;

  for await (const [{ child, exited, speaks }, round] of startedAhead(kills + 1, startVictim)) {
    const isLast = round > kills;
    child.send({ folder, options, threads: [...unanswered(), ...names(round, isLast ? 4 : 2000)] });
    if (!isLast) {
      // One kill in four lands while the store is opened or an earlier call is recovered.
      if (random(4) > 0) await speaks();
      await sleep(random(120));
      child.kill("SIGKILL");
    }
    assert.equal(await exited, isLast ? 0 : "SIGKILL");
  }
  await service?.close();

  const effects = lines("effects");
  const signed = (await verifiedIntents(store)).map(({ thread }) => thread);
  checkEffects(effects, signed);
  assert.deepEqual(unanswered(), []);
  const happened = new Set(effects);
  let unknown = 0;
  for (const [thread, code] of answers()) {
    if (code === "outcome_unknown") unknown++;
    else assert(code === "ok" && happened.has(thread), `${thread} was answered "${code}".`);
  }
  return `${kills} kills, ${effects.length} effects, ${unknown} outcomes reported as unknown`;
}

/** This process is the agent. Each granted claim counts as an effect, and the next replica is asked for it again. */
export async function killReplicas({ random, kills }, store) {
  const service = await testService(store);
  const running = new Set();
  async function start() {
    const replica = await startReplica(store, { quiet: true });
    running.add(replica);
    return replica;
  }
  const stopAll = () => {
    for (const replica of running) replica.stop("SIGKILL");
  };
  process.once("exit", stopAll);
  const effects = [];
  let again = [];
  for await (const [replica, round] of startedAhead(kills + 1, start)) {
    const isLast = round > kills;
    const agent = await connectAgent({ ...service, url: replica.url }, { deadlineMs: 10_000 });
    const tasks = [...again, ...names(round, isLast ? 4 : 5000)];
    const [tried, killAfter] = [[], again.length + 1 + random(40)];
    let [answered, killed, reached] = [0, false, undefined];
    const due = new Promise((resolve) => {
      reached = resolve;
    });
    async function lane() {
      while (tasks.length > 0 && !killed) {
        const task = tasks.shift();
        tried.push(task);
        const { status } = await agent.verify(await signCall(agent, task));
        if (status === "claimed") effects.push(task);
        else assert.equal(status, "raced");
        if (++answered === killAfter) reached();
      }
    }
    // A call that the kill cut off keeps retrying until its deadline, and is not waited for.
    const cutOff = (error) => assert(killed, error);
    const lanes = Promise.all(Array.from({ length: 8 }, () => lane().catch(cutOff)));
    await (isLast ? lanes : Promise.race([due, lanes]));
    await sleep(random(10));
    killed = true;
    assert.equal(await replica.stop(isLast ? "SIGTERM" : "SIGKILL"), isLast ? 0 : "SIGKILL");
    running.delete(replica);
    agent.close().catch(() => {});
    again = tried.slice(-24);
  }
  await service.close();
  const signed = (await verifiedIntents(store)).map(({ task }) => task);
  checkEffects(effects, signed);
  return `${kills} kills, ${effects.length} acknowledged claims, ${signed.length} receipts`;
}
