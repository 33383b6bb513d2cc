// Builds dist/. tsc checks the types and writes their declarations, while esbuild writes the code.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** What is started or loaded by its path, which `builtFile` gives. */
const PROGRAMS = [
  "src/cli/agent/resolve-hook.ts",
  "src/cli/agent/undo/program.ts",
  "src/runners/process/lifeline.ts",
  "src/runners/process/once.ts",
  "src/runners/process/serve.ts",
  "src/runners/sandbox/runtime-host.ts",
  "src/tools/files/query-sql.ts",
  "src/tools/web/html-worker.ts",
];

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const { bin, exports, imports, version } = JSON.parse(readFileSync("package.json", "utf8"));
const targets = (entry) => (typeof entry === "string" ? [entry] : Object.values(entry).flatMap(targets));
const published = targets([bin, exports, imports])
  .filter((file) => file.endsWith(".js"))
  .map((file) => file.replace(/^\.\/dist\/(.*)\.js$/, "src/$1.ts"));

rmSync("dist", { recursive: true, force: true });
const tsc = spawn(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
const common = { bundle: true, logLevel: "warning" };
const checked = once(tsc, "exit");
// What runs in a browser is written into the code that serves it, so that an application's bundle holds it too.
const [pages, inPage] = await Promise.all([
  build({
    ...common,
    entryPoints: ["src/web/*.page.ts*", "src/web/*.css"],
    outdir: "dist/web",
    alias: { "#crypto": "./src/verify/crypto.portable.ts" },
    format: "esm",
    write: false,
  }),
  build({ ...common, entryPoints: ["src/browser/in-page/index.ts"], globalName: "inPage", write: false }),
]);
const assets = pages.outputFiles.map(({ path, text }) => [basename(path), text]);
const [[status]] = await Promise.all([
  checked,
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
    // Node has these. esbuild would turn each such literal into a `new RegExp`, which is slow to evaluate.
    supported: { "regexp-unicode-property-escapes": true },
    packages: "external",
    external: Object.keys(imports),
    sourcemap: true,
    define: {
      BUILT_VERSION: JSON.stringify(version),
      BUILT_ASSETS: JSON.stringify(JSON.stringify(assets)),
      BUILT_IN_PAGE: JSON.stringify(inPage.outputFiles[0].text),
    },
  }),
  build({
    entryPoints: ["src/platform/*.cts"],
    outdir: "dist/platform",
    outExtension: { ".js": ".cjs" },
    platform: "node",
    logLevel: "warning",
  }),
]);
chmodSync(bin.callseal, 0o755);
process.exitCode = status ?? 1;
