// Hit rates are simulated: they come from a loopback stand-in that follows DeepSeek's documented cache rule.
import assert from "node:assert/strict";
import { longRun } from "../tests/deepseek/cache-run.js";
import { printTable, scratchFolder } from "./support/measure.js";

const rows = [];
for (const [steps, maxTokens] of [[5], [50], [50, 16_000], [50, 8000]]) {
  const { requests, breaks, simulated, predicted } = await longRun({
    home: scratchFolder(),
    steps,
    maxTokens,
  });
  assert(requests > steps);
  rows.push({
    steps,
    maxTokens: maxTokens ?? "default",
    requests,
    "requests that broke the prefix": breaks.length,
    "simulated hit %": 100 * simulated,
    "predicted hit %": 100 * predicted,
  });
}
printTable("Prompt cache over the tool steps of a secured agent (simulated)", rows);
