// Gives each reader generated input, and input on both sides of each of its limits, in a process with little memory.
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runProgram } from "./support.js";

const HEAP_MB = 256;
const CHILD = fileURLToPath(new URL("./feed.js", import.meta.url));

export async function parsers({ scratch, seed, texts, limitMs }) {
  const job = JSON.stringify({ folder: mkdtempSync(join(scratch, "parsers-")), seed, texts });
  const feeding = runProgram(process.execPath, [`--max-old-space-size=${HEAP_MB}`, CHILD, job], {
    timeout: limitMs,
    killSignal: "SIGKILL",
  });
  process.once("exit", () => feeding.child.kill("SIGKILL"));
  return (await feeding).stdout.trim();
}
