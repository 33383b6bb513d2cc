import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { CLI } from "../support/agents.js";
import { call, project } from "./agent-support.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const GROQ = { CALLSEAL_MODEL: "groq:any", GROQ_API_KEY: "unused" };
const TURNS = [
  call("write_file", { path: "node_modules/by-tool.js", content: "x" }),
  call("execute", {
    command: "mkdir -p node_modules; touch node_modules/by-command.js ran; mv node_modules old",
  }),
  "Done.",
];
const ARGS = ["--message", "Go."];

function expectUntouched(folder, stdout) {
  expect(stdout).toContain("Nothing in this node_modules");
  const names = ["ran", "old", "node_modules/by-tool.js", "node_modules/by-command.js"];
  expect(names.filter((name) => existsSync(join(folder, name)))).toEqual(["ran"]);
}

/** A provider that talks to the loopback model. */
function installProvider(folder) {
  const provider = join(folder, "node_modules/@langchain/groq");
  const model = JSON.stringify(new URL("../../dist/deepseek/index.js", import.meta.url));
  mkdirSync(provider, { recursive: true });
  writeFileSync(join(provider, "package.json"), '{ "type": "module", "exports": "./index.js" }');
  writeFileSync(
    join(provider, "index.js"),
    `import { deepseekModel } from ${model};
    export function ChatGroq() { return deepseekModel({ model: "deepseek-flash" }); }`,
  );
}

test.each([".", "app"])("from %s, the provider can be neither changed nor shadowed", async (below) => {
  const { run, folder } = await project(TURNS);
  installProvider(folder);
  const cwd = join(folder, below);
  mkdirSync(cwd, { recursive: true });
  expectUntouched(cwd, (await run(ARGS, GROQ, cwd)).stdout);
});

test("the node_modules that holds callseal is read-only", async () => {
  const { folder, env } = await project(TURNS);
  const copy = join(folder, "node_modules/callseal");
  for (const part of ["dist", "package.json"])
    cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  symlinkSync(realpathSync(join(ROOT, "node_modules")), join(copy, "node_modules"));
  const argv = [join(copy, relative(ROOT, CLI)), "agent", ...ARGS];
  expectUntouched(folder, (await promisify(execFile)(process.execPath, argv, { cwd: folder, env })).stdout);
});

test("any other node_modules can be written", async () => {
  const { run, folder } = await project(TURNS);
  await run(ARGS);
  expect(["by-tool.js", "by-command.js"].map((name) => existsSync(join(folder, "old", name)))).toEqual([
    true,
    true,
  ]);
});

test("a DeepSeek model needs no package", async () => {
  const { run, env } = await project(["Done."], {
    "hide.mjs": 'import { register } from "node:module"; register("./hook.mjs", import.meta.url);',
    "hook.mjs": `export const resolve = (name, context, next) =>
      next(name === "@langchain/deepseek" ? "not-installed" : name, context);`,
  });
  const hidden = { NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} --import ./hide.mjs` };
  expect(await run(ARGS, hidden)).toMatchObject({ status: 0, stdout: expect.stringContaining("Done.") });
});
