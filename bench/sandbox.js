// A sandboxed command, against sandbox-runtime used directly and already initialised: alone, and as an agent's tool.
// Through the middleware, the call is also judged, signed, recorded and redacted; the peer's tool is bare.
import { exec, execSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { tool } from "@langchain/core/tools";
import { createSeal } from "../dist/index.js";
import { createSandbox } from "../dist/sandbox/index.js";
import { builtinTools } from "../dist/tools/index.js";
import { inTurns, median, printTable, scratchFolder } from "./support/measure.js";
import { alone, inAgent, OUTPUTS } from "./support/runner-calls.js";

const WARM_UP = 3;
const PACES = [
  { calls: "50 ms apart", pauseMs: 50, count: 12, target: 25 },
  { calls: "back to back", pauseMs: 0, count: 30, target: 5 },
];

const workspaceRoot = scratchFolder();
process.chdir(workspaceRoot);
const sandbox = createSandbox({ workspaceRoot });
const seal = createSeal({ home: scratchFolder() });
await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: [workspaceRoot], denyWrite: [] },
});

async function peer({ command }) {
  const { stdout } = await promisify(exec)(await SandboxManager.wrapWithSandbox(command));
  SandboxManager.cleanupAfterCommand();
  return stdout;
}

const execute = builtinTools({ workspaceRoot, dangerous: true }).find(({ name }) => name === "execute");
const peerTool = tool(peer, { name: "execute", description: "Runs a command.", schema: execute.schema });
const WAYS = {
  alone: ({ command, output }) => [
    alone(() => sandbox.exec(command), output),
    alone(() => peer({ command }), output),
  ],
  middleware: ({ command, output }) => [
    inAgent({ tool: execute, args: { command }, middleware: [seal.middleware()] }, output),
    inAgent({ tool: peerTool, args: { command } }, output),
  ],
};

/** In runs, not in turns: the peer's turn would give the pool time to refill. The mean counts every refill. */
async function meanOfRun(call, { pauseMs, count }) {
  let total = 0;
  for (let index = -WARM_UP; index < count; index++) {
    if (pauseMs > 0) await sleep(pauseMs);
    const ms = await call();
    if (index >= 0) total += ms;
  }
  return total / count;
}

const rows = [];
for (const [way, contendersFor] of Object.entries(WAYS)) {
  for (const [output, work] of Object.entries(OUTPUTS)) {
    const [ourCall, theirCall] = contendersFor(work);
    for (const pace of PACES) {
      const runs = {
        callseal: () => meanOfRun(ourCall, pace),
        // It keeps no pool, so a short run says as much as a long one.
        runtime: () => meanOfRun(theirCall, { ...pace, count: 8 }),
      };
      const means = await inTurns(Object.keys(runs), (name) => runs[name](), { rounds: 3, warmUp: 0 });
      const [callseal, runtime] = Object.values(means).map(median);
      rows.push({
        way,
        output,
        calls: pace.calls,
        "callseal ms": callseal,
        "sandbox-runtime ms": runtime,
        times: runtime / callseal,
        ...(way === "alone" && { target: pace.target }),
      });
    }
  }
}
printTable("A sandboxed command", rows);

/** An `echo` through the `execute` tool, in a folder that `setUp` fills. */
function echoAfter(setUp) {
  const folder = scratchFolder();
  execSync(setUp, { cwd: folder });
  const tools = builtinTools({ workspaceRoot: folder, dangerous: true });
  const [{ command, output }] = Object.values(OUTPUTS);
  const call = inAgent(
    {
      tool: tools.find(({ name }) => name === "execute"),
      args: { command },
      middleware: [seal.middleware()],
    },
    output,
  );
  return () => meanOfRun(call, PACES[0]);
}
const places = {
  "empty ms": echoAfter("true"),
  "10,000 files ms": echoAfter(
    "git init -q; for n in $(seq 10000); do echo $n > $n; done; git add -A; git -c user.name=a -c user.email=a@b commit -qm all",
  ),
};
const inPlaces = await inTurns(Object.keys(places), (name) => places[name](), { rounds: 5, warmUp: 0 });
printTable("In a git repository. Target: 5 ms more at most", [
  Object.fromEntries(Object.entries(inPlaces).map(([name, means]) => [name, median(means)])),
]);
await Promise.all([sandbox.close(), seal.close()]);
await SandboxManager.reset();
