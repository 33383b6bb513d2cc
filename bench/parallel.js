// One turn of many calls, with MemorySaver and 2 kB outputs. Usage: node bench/parallel.js [run | wait]
import assert from "node:assert/strict";
import { tool } from "@langchain/core/tools";
import { Command } from "@langchain/langgraph";
import { z } from "zod";
import { CountingSaver } from "../tests/support/counting-saver.js";
import { conversation, openSeal, repliesIn, WAYS } from "./support/agents.js";
import { apart } from "./support/apart.js";
import { notes, times } from "./support/inputs.js";
import { printTable } from "./support/measure.js";
import { withSignedLog } from "./support/signed-log.js";

const SIGNED = {
  risk: "write",
  destinations: ["to"],
  allow: { id: { min: 0 } },
  autoApprove: { note: { maxLength: 100 } },
};
const RULES = {
  reads: { risk: "read", allow: { id: { min: 0 } } },
  writes: SIGNED,
  overlapping: { ...SIGNED, parallelSafe: true },
  confirmed: { risk: "write", approval: "confirm", afterUntrusted: "allow" },
};

function workFor(calls) {
  const outputs = times(calls, (id) => notes(2000, id));
  return ({ id }) => outputs[id];
}

function turnOf(calls, work = workFor(calls)) {
  const schema = z.object({ id: z.number(), to: z.string(), note: z.string() });
  return {
    tools: [tool(work, { name: "work", description: "Does the work.", schema })],
    request: "Mail bob@team.example.",
    turns: [
      times(calls, (id) => ({ name: "work", args: { id, to: "bob@team.example", note: `call ${id}` } })),
    ],
  };
}

const sealFor = (kind, atEnd) => openSeal({ policy: { tools: { work: RULES[kind] } } }, atEnd);

const race = await apart(import.meta.url, async ({ kind, floor }, calls, atEnd) => {
  const play = await conversation({
    way: "tool node",
    ...turnOf(calls, floor && (await withSignedLog(floor, workFor(calls), atEnd))),
    seal: kind && (await sealFor(kind, atEnd)),
  });
  return async () => repliesIn(await play(), calls);
});

async function running() {
  const sizes = [2, 50, 500].map((size) =>
    size > 100 ? { size, rounds: 5, warmUp: 2 } : { size, rounds: 41, warmUp: 20 },
  );
  const sealed = ["reads", "writes", "overlapping"].map((kind) => [kind, { kind }]);
  const results = await race({ bare: {}, floor: { floor: "writes" }, ...Object.fromEntries(sealed) }, sizes);
  printTable(
    "Parallel calls through toolNode, beside ToolNode. Targets for 50: reads 1.5 at most, signed writes 4",
    results.map(({ bare, floor, reads, writes, overlapping }, index) => ({
      calls: sizes[index].size,
      "ToolNode ms": bare.ms,
      "reads ms": reads.ms,
      "reads ÷ peer": reads.ms / bare.ms,
      "writes ms": writes.ms,
      "writes ÷ peer": writes.ms / bare.ms,
      "floor ÷ peer": floor.ms / bare.ms,
      "parallelSafe ÷ peer": overlapping.ms / bare.ms,
      "most MiB": Math.max(reads.peakMiB, writes.peakMiB),
    })),
  );
}

async function answered(way, calls, atOnce) {
  const [seal, checkpointer] = [await sealFor("confirmed", () => {}), new CountingSaver()];
  async function resume({ __interrupt__: paused }) {
    for (const { value } of atOnce ? paused : [paused[0]]) await seal.confirm(value.callseal.id);
    return new Command({ resume: "wake" });
  }
  const play = await conversation({ way, ...turnOf(calls), seal, checkpointer, resume });
  const start = performance.now();
  repliesIn(await play(), calls);
  const ms = performance.now() - start;
  await seal.close();
  return {
    way,
    calls,
    answers: atOnce ? "at once" : "one by one",
    "checkpointer writes": checkpointer.count,
    ms,
  };
}

async function waiting() {
  const rows = [];
  for (const way of WAYS)
    for (const atOnce of [true, false])
      for (const calls of [10, 100]) rows.push(await answered(way, calls, atOnce));
  printTable("Parallel calls that each wait for a person. Target: writes grow in line with the calls", rows);
  for (const { calls, "checkpointer writes": writes } of rows) assert.ok(writes <= 5 * calls + 20);
}

if (process.argv[2] !== "wait") await running();
if (process.argv[2] !== "run") await waiting();
