// A sandboxed `echo`, against sandbox-runtime used directly and already initialised.
import { exec } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { createSandbox } from "../dist/sandbox/index.js";
import { median, printTable, scratchFolder } from "./support/measure.js";

const ROUNDS = 3;
const CALLS = 12;

const workspaceRoot = scratchFolder();
process.chdir(workspaceRoot);
const sandbox = createSandbox({ workspaceRoot });
await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: [workspaceRoot], denyWrite: [] },
});

async function peer() {
  const result = await promisify(exec)(await SandboxManager.wrapWithSandbox("echo hi"));
  SandboxManager.cleanupAfterCommand();
  return result;
}

/** In runs, not in turns: the peer's turn would give the pool time to refill. The mean counts every refill. */
async function meanOfRun(run, pauseMs) {
  let total = 0;
  for (let call = -3; call < CALLS; call++) {
    if (pauseMs > 0) await sleep(pauseMs);
    const start = performance.now();
    if ((await run()).stdout !== "hi\n") throw new Error("The command did not run.");
    if (call >= 0) total += performance.now() - start;
  }
  return total / CALLS;
}

const rows = [];
for (const [calls, pauseMs, target] of [
  ["50 ms apart", 50, 15],
  ["back to back", 0, 5],
]) {
  const [ours, theirs] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await meanOfRun(() => sandbox.exec("echo hi"), pauseMs));
    theirs.push(await meanOfRun(peer, pauseMs));
  }
  const [callseal, runtime] = [median(ours), median(theirs)];
  rows.push({
    calls,
    "callseal ms": callseal,
    "sandbox-runtime ms": runtime,
    times: runtime / callseal,
    target,
  });
}
printTable("A sandboxed echo", rows);
await sandbox.close();
await SandboxManager.reset();
