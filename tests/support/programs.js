import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, test } from "vitest";

export function findProgram(names, extraFolders = []) {
  const folders = [...process.env.PATH.split(delimiter), ...extraFolders];
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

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
