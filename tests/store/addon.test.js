import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI } from "../support/agents.js";
import { describeWith, NEW_NODE } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";

const addon = (path) => JSON.stringify(createRequire(import.meta.url).resolve(`better-sqlite3${path}`));

const NO_BUILT_IN = `const { getBuiltinModule } = process;
  process.getBuiltinModule = (name) => (name === "node:sqlite" ? undefined : getBuiltinModule(name));`;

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
  writeFileSync(join(home, "fault.cjs"), `${NO_BUILT_IN}\n${fault}`);
  const args = ["--require", join(home, "fault.cjs"), CLI, "doctor", "--home", home];
  const { status, stdout } = spawnSync(process.execPath, args, { encoding: "utf8" });
  expect([status, stdout]).toEqual([1, expect.stringContaining(cure)]);
});

describeWith(NEW_NODE, "a home", () => {
  const WRITE = `
    const { all, openCore, run } = await import(${JSON.stringify(new URL("../../dist/internals/service.js", import.meta.url))});
    const [, home, name] = process.argv;
    const core = await openCore({ home });
    const { database } = core;
    await database.write(run\`insert into settings (name, value) values (\${name}, \${"é\\0😀"})\`, { durable: true });
    const rows = await database.read(all\`select value from settings where name like 'by %'\`);
    const addon = process.report.getReport().sharedObjects.some((file) => file.endsWith(".node"));
    console.log(JSON.stringify({ addon, values: rows.map(({ value }) => value) }));
    await core.close();`;

  test("opens under either driver, and Node's own loads no addon and gives no warning", () => {
    const [home, preload] = [scratchFolder(), join(scratchFolder(), "preload.cjs")];
    writeFileSync(preload, NO_BUILT_IN);
    for (const [turn, addon] of [true, false, true].entries()) {
      const node = addon ? process.execPath : NEW_NODE.path;
      const args = [...(addon ? ["--require", preload] : []), "--input-type=module", "--eval", WRITE];
      const { stdout, stderr } = spawnSync(node, [...args, home, `by ${turn}`], { encoding: "utf8" });
      expect(stderr).toBe("");
      expect(JSON.parse(stdout)).toEqual({ addon, values: Array(turn + 1).fill("é\0😀") });
    }
  });
});
