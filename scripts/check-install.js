// Installs callseal as a user would, in scratch folders, and runs it there with the Node that runs this.
// Usage: npm run check:install -- [tarball] [git] [neighbours]
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "callseal-install-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

const read = (...path) => readFileSync(join(...path), "utf8");
const entries = Object.entries(JSON.parse(read(root, "package.json")).exports)
  .filter(([, target]) => target.types)
  .map(([path]) => `callseal${path.slice(1)}`);
const ADDON = "addon.tar.gz";
const env = {
  ...process.env,
  PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
  CALLSEAL_HOME: join(scratch, "home"),
  CC: "false",
  CXX: "false",
  npm_config_download: ADDON,
  npm_config_better_sqlite3_local_prebuilds: scratch,
};

function run(cwd, program, ...args) {
  return execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: "pipe", timeout: 300_000 });
}

function passed(what) {
  console.log(`ok  Node ${process.versions.node}, ${what}`);
}

function expectOutput(what, output, expected) {
  if (!output.includes(expected)) throw new Error(`${what} did not print "${expected}":\n${output}`);
  passed(what);
}

function emptyProject() {
  const project = mkdtempSync(join(scratch, "project-"));
  writeFileSync(join(project, "package.json"), '{ "private": true }');
  return project;
}

function install(project, ...specs) {
  run(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...specs);
}

/**
 * better-sqlite3 12 downloads its addon, or compiles it for minutes. This checkout's stands in for the download.
 * From Node 22 only the clone that builds a git URL takes 12, and it needs no addon.
 */
function offerAddon() {
  const needed = Number.parseInt(process.versions.node, 10) < 22;
  const content = needed ? "build/Release/better_sqlite3.node" : "LICENSE";
  run(join(root, "node_modules/better-sqlite3"), "tar", "czf", join(scratch, ADDON), content);
}

function expectOneAddon(project, source) {
  const copies = JSON.parse(run(project, "npm", "query", "#better-sqlite3")).map(({ version }) => version);
  if (copies.length !== 1) throw new Error(`${source} installed better-sqlite3 ${copies.join(" and ")}.`);
  passed(`${source}: installs with no compiler, and with better-sqlite3 ${copies} alone`);
}

function runFile(project, name, source) {
  writeFileSync(join(project, name), source);
  return run(project, process.execPath, name);
}

const example = /```js\n(.*?)```/s.exec(read(root, "README.md"))[1];

/** The README's example as CommonJS, with an amount that needs a passkey. */
function commonJsApproval() {
  const body = example
    .replace(/^import (.*) from (.*);$/gm, "const $1 = require($2);")
    .replace("amount: 40 ", "amount: 400 ")
    .replace("createSeal({", "createSeal({ onApproval: ({ id }) => approve(id),");
  return `(async () => {
    const approve = async (id) => {
      process.stdout.write("Paused. ");
      await (await require("callseal/testing").testApprover(seal)).approve(id);
    };
    ${body}
  })();`;
}

function checkFirstUse(spec, source) {
  const project = emptyProject();
  install(project, spec);
  expectOneAddon(project, source);
  expectOutput(`${source}: the demo`, run(project, "npx", "--no", "callseal", "demo"), "Payments made: 1.");
  expectOutput(`${source}: the README's example`, runFile(project, "first.mjs", example), "Sent 40 to");
  const approval = runFile(project, "approval.cjs", commonJsApproval());
  expectOutput(`${source}: a CommonJS agent pauses and resumes`, approval, "Paused. Sent 400 to");
  return project;
}

function checkEntries(project) {
  const peers = ["deepagents", "@langchain/mcp-adapters"];
  install(project, ...peers, "playwright-core", "@types/node@20");
  const imports = entries.map((entry, index) => `export * as entry${index} from "${entry}";\n`).join("");
  runFile(project, "entries.mjs", imports);
  runFile(project, "entries.cjs", entries.map((entry) => `require("${entry}");\n`).join(""));
  passed(`${entries.length} entry points load with import and require`);

  const tsc = join(root, "node_modules/.bin/tsc");
  const strict = ["--noEmit", "--strict", "--skipLibCheck", "--types", "node"];
  for (const [file, module, resolution] of [
    ["types.mts", "nodenext", "nodenext"],
    ["types.cts", "nodenext", "nodenext"],
    ["types.ts", "preserve", "bundler"],
  ]) {
    writeFileSync(join(project, file), imports);
    run(project, tsc, ...strict, "--module", module, "--moduleResolution", resolution, file);
    passed(`types resolve in ${file} under ${resolution}`);
  }
}

let packed;
function tarball() {
  packed ??= run(root, "npm", "pack", "--silent", "--pack-destination", scratch).trim().split("\n").at(-1);
  return join(scratch, packed);
}

const checks = {
  tarball: () => checkEntries(checkFirstUse(tarball(), "tarball")),
  git: () =>
    checkFirstUse(`git+${pathToFileURL(root)}#${run(root, "git", "rev-parse", "HEAD").trim()}`, "git"),
  neighbours() {
    const pinned = emptyProject();
    const older = ["langchain@1.5.3", "@langchain/core@1.2.3", "@langchain/langgraph@1.4.7"];
    install(pinned, "--save-exact", ...older, "@langchain/mcp-adapters@1.1.3", "pg@8.12.0");
    install(pinned, tarball());
    const approval = runFile(pinned, "approval.cjs", commonJsApproval());
    expectOutput(`an app that pins ${older.join(", ")} pauses and resumes`, approval, "Paused. Sent 400 to");

    for (const neighbour of ["deepagents", "@langchain/deepseek"]) {
      const project = emptyProject();
      install(project, "--package-lock-only", neighbour);
      install(project, "--package-lock-only", tarball());
      passed(`npm adds callseal beside ${neighbour} with no conflict`);
    }
  },
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(checks);
if (!chosen.every((name) => Object.hasOwn(checks, name))) {
  console.error(`Usage: npm run check:install -- [${Object.keys(checks).join("] [")}]`);
  process.exit(2);
}
offerAddon();
for (const name of chosen) checks[name]();
