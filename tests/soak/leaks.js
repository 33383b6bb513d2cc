import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { runProgram } from "./support.js";

export const descriptorsOf = (pid) => readdirSync(`/proc/${pid}/fd`).length;
const children = () => readFileSync(`/proc/self/task/${process.pid}/children`, "utf8");

function commandLine(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8");
  } catch {
    return "";
  }
}

/** The check that it gives also fails for any process, child or not, with one of `marks` in its command line. */
export async function watchLeaks(marks = []) {
  // Node keeps one spare descriptor from its first pipe on.
  await runProgram("true");
  const before = { descriptors: descriptorsOf("self"), children: children() };
  function leak() {
    const marked = readdirSync("/proc")
      .map(commandLine)
      .find((line) => marks.some((mark) => line.includes(mark)));
    if (marked) return `A process is left: ${marked.replaceAll("\0", " ")}`;
    if (children() !== before.children) return `Child processes: ${before.children}, then ${children()}.`;
    const descriptors = descriptorsOf("self");
    return descriptors > before.descriptors && `Descriptors: ${before.descriptors}, then ${descriptors}.`;
  }
  return async () => {
    // A killed process takes a moment to go.
    for (let tries = 0; tries < 40 && leak(); tries++) await sleep(50);
    assert.equal(leak(), false);
  };
}
