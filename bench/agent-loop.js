// A whole agent run, one tool call a step, with MemorySaver and 2 kB outputs.
// Usage: node bench/agent-loop.js [STEPS ...]
import { tool } from "@langchain/core/tools";
import {
  humanInTheLoopMiddleware,
  piiMiddleware,
  toolCallLimitMiddleware,
  toolRetryMiddleware,
} from "langchain";
import { z } from "zod";
import { conversation, openSeal, repliesIn, WAYS } from "./support/agents.js";
import { apart } from "./support/apart.js";
import { notes, times } from "./support/inputs.js";
import { printTable } from "./support/measure.js";
import { withSignedLog } from "./support/signed-log.js";

const MAX_SAVED_STEPS = 100;
const RULES = {
  reads: { risk: "read", allow: { id: { min: 0 } } },
  writes: {
    risk: "write",
    destinations: ["to"],
    allow: { id: { min: 0 } },
    autoApprove: { note: { maxLength: 100 } },
  },
};

const builtIns = () => [
  humanInTheLoopMiddleware({ interruptOn: { drop: true } }),
  piiMiddleware("email", { strategy: "redact", applyToToolResults: true }),
  toolCallLimitMiddleware({ runLimit: 10_000 }),
  toolRetryMiddleware({ maxRetries: 2 }),
];

const race = await apart(import.meta.url, async ({ way, kind, floor }, steps, atEnd) => {
  const outputs = times(steps, (id) => notes(2000, id));
  const schema = z.object({ id: z.number(), to: z.string(), note: z.string() });
  const plain = ({ id }) => outputs[id];
  const work = floor ? await withSignedLog(floor, plain, atEnd) : plain;
  const play = await conversation({
    way,
    // Saving the whole history at each step is quadratic, and would hide all else behind minutes and gigabytes.
    durability: steps > MAX_SAVED_STEPS ? "exit" : undefined,
    tools: [tool(work, { name: "work", description: "Does the work.", schema })],
    request: "Mail bob@team.example.",
    turns: times(steps, (id) => ({ name: "work", args: { id, to: "bob@team.example", note: `step ${id}` } })),
    ...(RULES[kind] && { seal: await openSeal({ policy: { tools: { work: RULES[kind] } } }, atEnd) }),
    ...(kind === "built-ins" && { middleware: builtIns() }),
  });
  return async () => repliesIn(await play(), steps);
});

const sizes = (process.argv.length > 2 ? process.argv.slice(2).map(Number) : [60, 600]).map((size) =>
  size > MAX_SAVED_STEPS ? { size, rounds: 1, warmUp: 0 } : { size, rounds: 21, warmUp: 10 },
);
const [reads, writes] = [[], []];
const row = (way, steps, ours, peer) => ({
  way,
  steps,
  ms: ours.ms,
  "peer ms": peer.ms,
  MiB: ours.peakMiB,
  "peer MiB": peer.peakMiB,
});
for (const way of WAYS) {
  // A tool node takes no middleware, so its peer is the plain agent.
  const stacked = { way: way === "tool node" ? "middleware" : way, kind: "built-ins" };
  const contenders = {
    bare: { way },
    reads: { way, kind: "reads" },
    writes: { way, kind: "writes" },
    stacked,
    readFloor: { way, floor: "reads" },
    writeFloor: { way, floor: "writes" },
  };
  for (const [index, result] of (await race(contenders, sizes)).entries()) {
    const { size } = sizes[index];
    reads.push({
      ...row(way, size, result.reads, result.bare),
      "÷ peer": result.reads.ms / result.bare.ms,
      "floor ÷ peer": result.readFloor.ms / result.bare.ms,
    });
    writes.push({
      ...row(way, size, result.writes, result.stacked),
      "times faster": result.stacked.ms / result.writes.ms,
      "floor, times faster": result.stacked.ms / result.writeFloor.ms,
    });
  }
}
printTable("Audited reads, beside a bare agent. Target: 1.10 at most", reads);
printTable("Signed, durable writes, beside four built-in middlewares. Target: 2 times faster", writes);
