// `callseal policy learn` and `policy diff` on a long log. Usage: node bench/policy-tools.js
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { openCore } from "../dist/service/open.js";
import { printTable, scratchFolder } from "./support/measure.js";

const CALLS = 100_000;
const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
const ran = {
  kind: "call",
  agent: "bench",
  thread: "t",
  verdict: "agent",
  reason: "allowed",
  outcome: "ran",
};
const shapes = [
  (n) => ["read_file", { path: `folder${n % 20}/${n}.md` }],
  (n) => ["fetch_page", { url: `https://host${n % 50}.example.com/${n}` }],
  (n) => ["update_order", { amount: n, note: `note ${n}` }],
];

const [home, cwd] = [scratchFolder(), scratchFolder()];
const core = await openCore({ home });
for (let n = 0; n < CALLS; n++) {
  const [tool, args] = shapes[n % shapes.length](n);
  core.journal.record({
    ...ran,
    task: `${n}`,
    tool,
    ms: 1,
    kept: { args, verdict: "deny", kind: "closure" },
  });
  if (n % 5000 === 0) await core.journal.flush();
}
await core.close();

const rows = [["learn", "--out", "policy.yaml"], ["diff"]].map((command) => {
  const args = ["--max-old-space-size=64", "--import", PEAK, CLI, "policy", ...command, "--home", home];
  const start = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { cwd, encoding: "utf8" });
  if (status !== 0) throw new Error(stderr);
  return { command: command[0], seconds: (performance.now() - start) / 1000, "peak MB": stderr / 1024 };
});
printTable(`${CALLS} recorded calls, with a 64 MB heap`, rows);
