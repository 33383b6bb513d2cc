// A command in a pre-started container, against a cold `podman run` with the same limits.
import { execFile } from "node:child_process";
import { chownSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { createSeal } from "../dist/index.js";
import { createContainer } from "../dist/sandbox/index.js";
import { builtinTools } from "../dist/tools/index.js";
import { PODMAN, startPodman } from "../tests/support/podman.js";
import { median, printTable, scratchFolder } from "./support/measure.js";
import { alone, inAgent, OUTPUTS } from "./support/runner-calls.js";

const TARGET_RATIO = 10;
const ROUNDS = 5;
const PAUSE_MS = 600;
const NOBODY = 65534;
const COLD = `run --rm --pull=never --network=none --read-only --user=65534:65534 --cap-drop=ALL
  --security-opt=no-new-privileges --memory=256m --memory-swap=256m --pids-limit=128 --log-driver=none`;

if (!PODMAN.path) throw new Error(`This needs ${PODMAN.name}. Install it with: ${PODMAN.install}`);
const { engine, image, stop } = startPodman();
process.env.CALLSEAL_CONTAINER_ENGINE = engine;
const workspaceRoot = scratchFolder();
chownSync(workspaceRoot, NOBODY, NOBODY);
const container = createContainer({ image });
const execute = { risk: "code_exec", command: "command", runner: "container", image };
const seal = createSeal({ home: scratchFolder(), policy: { workspaceRoot, tools: { execute } } });
const tool = builtinTools({ workspaceRoot, dangerous: true }).find(({ name }) => name === "execute");

async function medianMs(call, pauseMs) {
  const times = [];
  await call();
  for (let round = 0; round < ROUNDS; round++) {
    await sleep(pauseMs);
    times.push(await call());
  }
  return median(times);
}

try {
  const rows = [];
  for (const [size, { command, output }] of Object.entries(OUTPUTS)) {
    const run = [...COLD.split(/\s+/), image, "bash", "-c", command];
    const pooled = alone(() => container.exec(command), output);
    const gated = inAgent({ tool, args: { command }, middleware: [seal.middleware()] }, output);
    const cold = await medianMs(
      alone(() => promisify(execFile)(engine, run), output),
      PAUSE_MS,
    );
    const preStarted = await medianMs(pooled, PAUSE_MS);
    rows.push({
      output: size,
      "cold run ms": cold,
      "pre-started ms": preStarted,
      times: cold / preStarted,
      target: TARGET_RATIO,
      "middleware ms": await medianMs(gated, PAUSE_MS),
      "back to back ms": await medianMs(pooled, 0),
    });
  }
  printTable("A command in a container", rows);
  if (rows.some(({ times }) => times < TARGET_RATIO)) process.exitCode = 1;
} finally {
  await Promise.all([container.close(), seal.close()]);
  stop();
}
