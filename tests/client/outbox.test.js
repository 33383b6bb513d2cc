import { expect, test } from "vitest";
import { agentAt } from "../ops/support.js";
import { auditLog, openSeal } from "../support/agents.js";
import { payCall } from "../support/replica.js";
import { scratchFolder } from "../support/scratch.js";
import { behindProxy, openService } from "../support/service.js";

const refusal = (task, more) => ({
  ...payCall(task),
  verdict: "deny",
  reason: "no_policy",
  outcome: "refused",
  ms: 1,
  ...more,
});
const keeping = (text) => ({ kept: { args: { text }, verdict: "deny" } });

/** Resolves to the records as they were logged, and the size of each request that carried some. */
async function delivered(records, options) {
  const [home, sizes] = [scratchFolder(), []];
  const service = await behindProxy(await openService({ home, ...options }), ({ path, body, forward }) => {
    if (path === "/v1/records") sizes.push(Buffer.byteLength(JSON.stringify(body)));
    return forward();
  });
  const agent = await agentAt(service, service, { deadlineMs: 20_000 });
  for (const record of records) agent.record(record);
  await agent.trace("thread");
  return { sizes, logged: (await auditLog(openSeal({}, { home }))).filter(({ kind }) => kind === "call") };
}

test("a batch is bounded in bytes", async () => {
  const records = Array.from({ length: 100 }, (_, task) => refusal(`${task}`, keeping("語".repeat(4000))));
  const { sizes, logged } = await delivered(records);
  expect(logged).toMatchObject(records);
  expect(Math.max(...sizes)).toBeLessThan(600_000);
});

test("under a small body limit every record arrives in order, and only one too large loses its arguments", async () => {
  const records = [500, 500, 3000, 500, 500].map((size, task) =>
    refusal(`${task}`, keeping("x".repeat(size))),
  );
  const { logged } = await delivered(records, { maxBodyBytes: 2000 });
  expect(logged.map(({ task, kept }) => `${task} ${kept?.args.text.length}`)).toEqual([
    "0 500",
    "1 500",
    "2 undefined",
    "3 500",
    "4 500",
  ]);
});

test("a name or an argument that the service would not take holds up no record", async () => {
  const odd = [
    { tool: "\ud800" },
    { tool: "t".repeat(300) },
    { thread: "t".repeat(5000) },
    keeping("\ud800"),
  ];
  const { logged } = await delivered(odd.map((more, task) => refusal(`${task}`, more)));
  expect(logged.map(({ tool }) => tool)).toEqual(["\ufffd", "t".repeat(256), "pay", "pay"]);
  expect(logged.at(-1).kept).toBeUndefined();
});
