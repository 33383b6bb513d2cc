// Runs tests on the oldest versions that package.json admits. Build first.
// Usage: npm run test:oldest -- [vitest's arguments]
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const LOWERED = [
  "langchain",
  "@langchain/core",
  "@langchain/langgraph",
  "@langchain/langgraph-checkpoint",
  "@langchain/deepseek",
  "pg",
];
/** These import LangChain, so a link would lead them to the checkout's. */
const COPIED = ["@langchain/langgraph-checkpoint-sqlite"];
const TESTS = [
  "tests/gate/",
  "tests/langchain/",
  "tests/untrusted/",
  "tests/secrets/",
  "tests/repair/client",
];

const root = fileURLToPath(new URL("..", import.meta.url));
const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
// Some tests use DeepSeek's own client, whose later versions ask for a later core.
const ranges = { ...dependencies, ...peerDependencies, "@langchain/deepseek": "1.0.27" };
const specs = LOWERED.map((name) => `${name}@${/\d+\.\d+\.\d+/.exec(ranges[name])}`);

/** Installs once for each set of versions. None of them has an addon to build. */
function installed() {
  const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "callseal-ci");
  const folder = join(
    cache,
    `oldest-${createHash("sha256").update(specs.join()).digest("hex").slice(0, 12)}`,
  );
  if (!existsSync(folder)) {
    mkdirSync(cache, { recursive: true });
    const cwd = mkdtempSync(`${folder}-`);
    writeFileSync(join(cwd, "package.json"), '{ "private": true }');
    const quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error"];
    execFileSync("npm", ["install", "--save-exact", ...quiet, ...specs], { cwd, stdio: "inherit" });
    renameSync(cwd, folder);
  }
  return join(folder, "node_modules");
}

// Node looks in the project's node_modules first, which has the old packages, and then in the one above.
const scratch = mkdtempSync(join(tmpdir(), "callseal-oldest-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const project = join(scratch, "callseal");
symlinkSync(join(root, "node_modules"), join(scratch, "node_modules"));
mkdirSync(project);
for (const name of readdirSync(root).filter((name) => !/^(\.|node_modules$|bench$)/.test(name))) {
  const filter = (path) => !["support-app", "browser-apps"].includes(basename(path));
  cpSync(join(root, name), join(project, name), { recursive: true, filter });
}
const modules = join(project, "node_modules");
const skipsMaps = (path) => !path.endsWith(".map");
cpSync(installed(), modules, { recursive: true, verbatimSymlinks: true, filter: skipsMaps });
for (const name of COPIED) cpSync(join(root, "node_modules", name), join(modules, name), { recursive: true });

symlinkSync(join(root, "node_modules/typescript"), join(modules, "typescript"));

console.log(`Testing on ${specs.join(", ")}`);
const given = process.argv.slice(2);
const args = given.some((arg) => !arg.startsWith("-")) ? given : [...TESTS, ...given];
const vitest = join(root, "node_modules/vitest/vitest.mjs");
const { status } = spawnSync(process.execPath, [vitest, "run", ...args], { cwd: project, stdio: "inherit" });
process.exit(status ?? 1);
