// `callseal audit verify` and `audit export` on a long log. Usage: node bench/audit.js [--million]
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { openCore } from "../dist/service/open.js";
import { printTable, scratchFolder } from "./support/measure.js";

const RECORDS = process.argv.includes("--million") ? 1_000_000 : 50_000;
const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const REPORT_MEMORY =
  'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
const hash = "h".repeat(43);
const read = { agent: "bench", tool: "read", verdict: "allow", reason: "allowed", outcome: "ran", ms: 1 };

const home = scratchFolder();
const core = await openCore({ home });
for (let index = 0; index < RECORDS; index++) {
  const call = {
    thread: `t${Math.floor(index / 100)}`,
    task: `${index}`,
    argsHash: hash,
    resultHash: hash,
    policy: hash,
  };
  core.journal.record({ kind: "call", ...read, ...call });
  if (index % 5000 === 0) await core.journal.flush();
}
await core.close();

function measure(command) {
  const start = performance.now();
  const flags = ["--max-old-space-size=64", "--import", REPORT_MEMORY];
  const { status, stderr } = spawnSync(process.execPath, [
    ...flags,
    CLI,
    ...command.split(" "),
    "--home",
    home,
  ]);
  if (status !== 0) throw new Error(String(stderr));
  return { command, seconds: (performance.now() - start) / 1000, "peak MB": Number(String(stderr)) / 1024 };
}

printTable(
  `${RECORDS} records of reads, with a 64 MB heap`,
  ["audit verify", "audit export --thread t7"].map(measure),
);
