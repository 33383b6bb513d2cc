// A command in a pre-started container, against a cold `podman run` with the same limits.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { createContainer } from "../dist/runners/container/index.js";
import { PODMAN, startPodman } from "../tests/support/podman.js";
import { median, printTable } from "./support/measure.js";

const TARGET_RATIO = 10;
const ROUNDS = 7;
const PAUSE_MS = 1000;
const COLD = `run --rm --pull=never --network=none --read-only --user=65534:65534 --cap-drop=ALL
  --security-opt=no-new-privileges --memory=256m --memory-swap=256m --pids-limit=128 --log-driver=none`;

if (!PODMAN.path) throw new Error(`This needs ${PODMAN.name}. Install it with: ${PODMAN.install}`);
const { engine, image, stop } = startPodman();
const container = createContainer({ engine, image });
const cold = () => promisify(execFile)(engine, [...COLD.split(/\s+/), image, "sh", "-c", "echo hi"]);
const pooled = () => container.exec("echo hi");

async function time(run) {
  const start = performance.now();
  if ((await run()).stdout !== "hi\n") throw new Error("The command did not run.");
  return performance.now() - start;
}

try {
  const times = { "cold run": [], "pre-started": [], "back to back": [] };
  await pooled();
  for (let round = 0; round < ROUNDS; round++) {
    await sleep(PAUSE_MS);
    times["cold run"].push(await time(cold));
    times["pre-started"].push(await time(pooled));
  }
  for (let round = 0; round < ROUNDS; round++) times["back to back"].push(await time(pooled));
  const speedUp = (name) => median(times["cold run"]) / median(times[name]);
  printTable(
    `One echo. Target: pre-started, ${TARGET_RATIO} times faster than a cold run.`,
    Object.keys(times).map((name) => ({ name, ms: median(times[name]), "times faster": speedUp(name) })),
  );
  if (speedUp("pre-started") < TARGET_RATIO) process.exitCode = 1;
} finally {
  await container.close();
  stop();
}
