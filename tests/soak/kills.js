import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { testService } from "callseal/testing";
import { build } from "esbuild";
import { all, openCore } from "../../dist/internals/service.js";
import { connectAgent, payCall, signCall } from "../support/replica.js";
import { answerIn } from "./payer.js";
import { intentsIn, startService, verifiedLog } from "./support.js";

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

/** What ran and what each receipt says are what the user answered. Gives the number of confirmed calls. */
function checkAnswers(amounts, log) {
  const dueIn = (thread) => (answerIn(thread).startsWith("edit") ? 90 : 900);
  for (const [thread, amount] of amounts)
    assert.equal(Number(amount), dueIn(thread), `${thread} was paid ${amount}.`);
  const receipts = log.flatMap(({ receipt }) => receipt ?? []);
  for (const { intent, confirmation } of receipts) {
    assert.equal(
      intent.args.amount,
      dueIn(intent.thread),
      `${intent.thread} has a receipt for another amount.`,
    );
    assert.equal(confirmation?.user, answerIn(intent.thread) === "none" ? undefined : intent.thread);
  }
  return receipts.filter(({ confirmation }) => confirmation).length;
}

/** Each answer that an agent received has its record, and a signed call's has its result too. */
async function checkReceived(received, log, store) {
  const recorded = new Map();
  for (const { thread, tool } of log.filter(({ resultHash }) => resultHash))
    recorded.set(`${thread} ${tool}`, (recorded.get(`${thread} ${tool}`) ?? 0) + 1);
  const challenges = new Map(
    log.filter(({ receipt }) => receipt).map(({ thread, receipt }) => [thread, receipt.challenge]),
  );
  const { database, close } = await openCore(store);
  const kept = new Set(
    (await database.read(all`select challenge from claims where result is not null`)).map(
      ({ challenge }) => challenge,
    ),
  );
  await close();
  for (const [thread, tool] of received) {
    if (tool === "pay") assert(kept.has(challenges.get(thread)), `The ledger lost the result of ${thread}.`);
    // A thread that is taken up again may repeat a read, and that record must not stand in for a lost one.
    const key = `${thread} ${tool}`;
    assert(recorded.get(key) > 0, `The log lost "${tool}" in ${thread}.`);
    recorded.set(key, recorded.get(key) - 1);
  }
}

/** Node spends most of a victim's life on finding LangChain's modules. Bundled, it starts in a third of the time. */
async function bundleVictim(folder) {
  symlinkSync(fileURLToPath(new URL("../../node_modules", import.meta.url)), join(folder, "node_modules"));
  await build({
    entryPoints: [fileURLToPath(new URL("./victim.js", import.meta.url))],
    outdir: folder,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    external: ["better-sqlite3"],
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  });
  return join(folder, "victim.mjs");
}

async function startVictim(program) {
  const child = fork(program);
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
  const program = await bundleVictim(folder);

  for await (const [{ child, exited, speaks }, round] of startedAhead(kills + 1, () =>
    startVictim(program),
  )) {
    const isLast = round > kills;
    child.send({ folder, options, threads: [...unanswered(), ...names(round, isLast ? 4 : 2000)] });
    if (!isLast) {
      // One kill in four lands while the store is opened or an earlier call is recovered.
      if (round % 4 > 0) await speaks();
      // One in sixteen may come late, once the process is at full speed.
      await sleep(random(random(16) > 0 ? 150 : 3000));
      child.kill("SIGKILL");
    }
    assert.equal(await exited, isLast ? 0 : "SIGKILL");
  }
  await service?.close();

  const effects = lines("effects");
  const log = await verifiedLog(store);
  checkEffects(
    effects,
    intentsIn(log).map(({ thread }) => thread),
  );
  const confirmed = checkAnswers(
    lines("amounts").map((line) => line.split(" ")),
    log,
  );
  assert(confirmed >= 3, "Too few calls were confirmed or edited.");
  const received = lines("received").map((line) => line.split(" "));
  await checkReceived(received, log, store);
  assert.deepEqual(unanswered(), []);
  const happened = new Set(effects);
  let unknown = 0;
  for (const [thread, code] of answers()) {
    if (code === "outcome_unknown") unknown++;
    else assert(code === "ok" && happened.has(thread), `${thread} was answered "${code}".`);
  }
  return `${kills} kills, ${effects.length} effects, ${confirmed} confirmed or edited, ${unknown} outcomes reported as unknown, ${received.length} answers, each with its record`;
}

function finishCall(agent, task) {
  const record = { ...payCall(task), verdict: "agent", reason: "signature_required", outcome: "ran", ms: 1 };
  return agent.finish(
    { ...payCall(task), attempt: 1, state: "done", result: '"paid"', sideEffect: true },
    record,
  );
}

/** This process is the agent. Each granted claim counts as an effect, and the next replica is asked for it again. */
export async function killReplicas({ random, kills }, store) {
  const service = await testService(store);
  const [effects, finished] = [[], []];
  let again = [];
  for await (const [replica, round] of startedAhead(kills + 1, () => startService(store))) {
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
        if (status === "claimed") {
          effects.push(task);
          await finishCall(agent, task);
          finished.push(task);
        } else assert.equal(status, "raced");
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
    agent.close().catch(() => {});
    again = tried.slice(-24);
  }
  await service.close();
  const log = await verifiedLog(store);
  checkEffects(
    effects,
    intentsIn(log).map(({ task }) => task),
  );
  const recorded = new Set(log.filter(({ kind }) => kind === "call").map(({ task }) => task));
  for (const task of finished)
    assert(recorded.has(task), `The acknowledged result of ${task} has no record.`);
  return `${kills} kills, ${effects.length} acknowledged claims, ${finished.length} acknowledged results`;
}
