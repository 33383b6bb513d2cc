import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const addon = (path) => JSON.stringify(createRequire(import.meta.url).resolve(`better-sqlite3${path}`));

test.each([
  [
    "is too new for this Node",
    `require(${addon("/package.json")}).version = "13.0.0";
    Object.defineProperty(process.versions, "node", { value: "20.20.0" });`,
    "npm install better-sqlite3@12",
  ],
  [
    "was built for another Node",
    'process.dlopen = () => { throw new Error("It was compiled against NODE_MODULE_VERSION 1."); };',
    "npm rebuild better-sqlite3",
  ],
])("an addon that %s gets its cure named", (_, fault, cure) => {
  const home = scratchFolder();
  writeFileSync(join(home, "fault.cjs"), fault);
  const args = ["--require", join(home, "fault.cjs"), CLI, "doctor", "--home", home];
  const { status, stdout } = spawnSync(process.execPath, args, { encoding: "utf8" });
  expect([status, stdout]).toEqual([1, expect.stringContaining(cure)]);
});
