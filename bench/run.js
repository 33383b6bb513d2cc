// Runs each benchmark in a process of its own. Usage: npm run bench [-- NAME ...]
// BENCH_ROUNDS=1 gives a quick look. `node --cpu-prof bench/NAME.js` writes a profile of each contender.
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
  const start = performance.now();
  // Cedar's WebAssembly crashes Node 20 without the flag.
  const args = ["--no-turbo-inline-js-wasm-calls", `${folder}${name}.js`];
  const passed = spawnSync(process.execPath, args, { stdio: "inherit" }).status === 0;
  const seconds = Math.round((performance.now() - start) / 1000);
  console.log(`${name} ${passed ? "took" : "failed, or missed its target, after"} ${seconds} s.`);
  if (!passed) process.exitCode = 1;
}
