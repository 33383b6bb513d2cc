// Builds dist/. tsc checks the types and writes their declarations, while esbuild writes the code.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** What is started or loaded by its path, which `builtFile` gives. */
const PROGRAMS = [
  "src/cli/agent/resolve-hook.ts",
  "src/runners/process/lifeline.ts",
  "src/runners/process/once.ts",
  "src/runners/process/serve.ts",
  "src/runners/sandbox/runtime-host.ts",
  "src/tools/files/query-sql.ts",
  "src/tools/web/html-worker.ts",
];

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const { bin, exports, imports } = JSON.parse(readFileSync("package.json", "utf8"));
const targets = (entry) => (typeof entry === "string" ? [entry] : Object.values(entry).flatMap(targets));
const published = targets([bin, exports, imports])
  .filter((file) => file.endsWith(".js"))
  .map((file) => file.replace(/^\.\/dist\/(.*)\.js$/, "src/$1.ts"));

rmSync("dist", { recursive: true, force: true });
const tsc = spawn(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
const common = { bundle: true, logLevel: "warning" };
const [[status]] = await Promise.all([
  once(tsc, "exit"),
  // One build for all that runs on Node, so that each module, and its state, exists once.
  build({
    ...common,
    entryPoints: [...published, ...PROGRAMS, "src/internals/*.ts"],
    outbase: "src",
    outdir: "dist",
    chunkNames: "chunks/[name]-[hash]",
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    packages: "external",
    external: Object.keys(imports),
    sourcemap: true,
  }),
  build({
    ...common,
    entryPoints: ["src/web/*.page.ts", "src/web/*.css"],
    outdir: "dist/web",
    alias: { "#crypto": "./src/verify/crypto.portable.ts" },
    format: "esm",
  }),
  build({
    ...common,
    entryPoints: ["src/browser/in-page/index.ts"],
    outfile: "dist/browser/in-page.js",
    globalName: "inPage",
  }),
]);
chmodSync(bin.callseal, 0o755);
process.exitCode = status ?? 1;
