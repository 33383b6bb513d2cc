import { once } from "node:events";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { describe, onTestFinished, test } from "vitest";

export function findProgram(names, extraFolders = []) {
  const folders = [...process.env.PATH.split(delimiter), ...extraFolders];
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

export const IS_OLD_NODE = Number.parseInt(process.versions.node, 10) < 22;
const TOOLS = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "callseal-ci");
export const NEW_NODE = {
  path: IS_OLD_NODE ? [join(TOOLS, "node24/bin/node")].find(existsSync) : process.execPath,
  name: "a Node with node:sqlite",
  install: ".ci/run",
};

/** A suite that needs a system program. Without it, the suite is skipped by name, or fails under CI. */
export function describeWith({ path, name, install }, title, suite) {
  if (path) return describe(title, suite);
  const advice = `${title}: needs ${name}. Install it with: ${install}`;
  if (process.env.CI === "true") {
    return test(advice, () => {
      throw new Error(advice);
    });
  }
  process.stderr.write(`Skipped. ${advice}\n`);
  return test.skip(advice);
}

/** Ends `child` with the test, and waits for that: it may still be writing in a folder that is removed next. */
export function endWithTest(child) {
  onTestFinished(() => child.kill("SIGKILL") && once(child, "exit"));
}
