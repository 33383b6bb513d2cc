import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CallsealError, isolatedTool } from "callseal";
import { expect, onTestFinished, test, vi } from "vitest";
import { ask, codes, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { watchLog } from "../support/log.js";
import { scratchFolder } from "../support/scratch.js";

const POLICY = { tools: { look: { risk: "read" } } };
const call = (seal, tool) =>
  WAYS_IN.toolNode({ seal, tools: [tool], turns: [{ name: "look" }] }).invoke(ask(), thread());

function brokenHome(home = scratchFolder()) {
  writeFileSync(join(home, "callseal.db"), "This is not a database, whatever its name says.");
  return home;
}

test.each([
  ["gate_unavailable", (home) => call(openSeal(POLICY, { home: brokenHome(home) }), spyTool("look"))],
  [
    "runner_unavailable",
    (folder) => {
      const module = join(folder, "look.mjs");
      writeFileSync(module, 'import "./absent.js";');
      const fields = { name: "look", description: "Looks.", schema: { type: "object" }, module };
      return call(openSeal(POLICY), isolatedTool(fields));
    },
  ],
  [
    "tool_error",
    (folder) => {
      const fail = () => Promise.reject(new CallsealError("runner_unavailable", `No sandbox in ${folder}.`));
      return call(openSeal(POLICY), spyTool("look", undefined, fail));
    },
  ],
])("the cause of %s goes to the log, and not to the model", async (code, fail) => {
  const [logged, folder] = [watchLog(), scratchFolder()];
  const state = await fail(folder);
  expect(codes(state)).toEqual([code]);
  expect(JSON.stringify(state)).not.toContain(folder);
  expect(logged()).toContain(folder);
  expect(logged()).toMatch(new RegExp(`^callseal: ${code}: .*\\n +at `, "s"));
});

test("an outage is logged once a minute, with a count of the rest", async () => {
  const [logged, home] = [watchLog(), brokenHome()];
  const entries = () => logged().match(/^callseal: gate_unavailable/gm).length;
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  for (let count = 0; count < 5; count++) await call(openSeal(POLICY, { home }), spyTool("look"));
  expect(entries()).toBe(1);
  expect(logged()).toMatch(/Caused by: .*not a database/);
  vi.advanceTimersByTime(60_000);
  expect(logged()).toContain("not shown in the last minute: 4");
  for (let count = 0; count < 22; count++)
    await call(openSeal(POLICY, { home: brokenHome() }), spyTool("look"));
  expect(entries()).toBe(21);
});
