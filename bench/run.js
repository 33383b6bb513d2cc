// Runs each benchmark in a process of its own. Usage: npm run bench [-- NAME ...]
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";

const folder = fileURLToPath(new URL(".", import.meta.url));
const known = readdirSync(folder)
  .filter((file) => file.endsWith(".js") && file !== "run.js")
  .map((file) => file.slice(0, -".js".length));
const wanted = process.argv.length > 2 ? process.argv.slice(2) : known;

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
for (const name of wanted) {
  if (!known.includes(name))
    throw new Error(`There is no benchmark "${name}". There are: ${known.join(", ")}.`);
  // Cedar's WebAssembly crashes Node 20 without the first flag.
  const flags = [
    "--no-turbo-inline-js-wasm-calls",
    `--import=${new URL("support/peak-memory.js", import.meta.url)}`,
  ];
  if (spawnSync(process.execPath, [...flags, `${folder}${name}.js`], { stdio: "inherit" }).status !== 0) {
    process.exitCode = 1;
  }
}
