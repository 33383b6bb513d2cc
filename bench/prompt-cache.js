// Hit rates are simulated: they come from a loopback stand-in that follows DeepSeek's documented cache rule.
import { longRun } from "../tests/deepseek/cache-run.js";
import { printTable, scratchFolder } from "./support/measure.js";

const rows = [];
for (const maxTokens of [undefined, 16_000, 8000]) {
  const { requests, breaks, simulated, predicted } = await longRun({ home: scratchFolder(), maxTokens });
  rows.push({
    maxTokens: maxTokens ?? "default",
    requests,
    "requests that broke the prefix": breaks.length,
    "simulated hit %": 100 * simulated,
    "predicted hit %": 100 * predicted,
  });
}
printTable("Prompt cache over 50 tool steps of a secured agent (simulated)", rows);
