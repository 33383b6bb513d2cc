import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { scratchFolder } from "./scratch.js";

const WORKER = fileURLToPath(new URL("./worker.js", import.meta.url));

/** Runs a script to its end, whatever that is. */
export function runNode(...args) {
  return new Promise((resolve) => {
    execFile(process.execPath, args, { maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
      resolve({ status: error ? (error.signal ?? error.code) : 0, stdout, stderr }),
    );
  });
}

/** Processes that share one home, and call a tool that has the policy `rule`. */
export function workers(rule) {
  const folder = scratchFolder();
  const effects = join(folder, "effects");
  return {
    home: join(folder, "home"),
    effects: () => (existsSync(effects) ? readFileSync(effects, "utf8").trim().split("\n").length : 0),
    /** Resolves to the code of each reply, or to how the process died. */
    async run(options) {
      const { status, stdout, stderr } = await runNode(WORKER, JSON.stringify({ folder, rule, ...options }));
      return status === 0 ? JSON.parse(stdout) : `${status}${stderr}`;
    },
  };
}
