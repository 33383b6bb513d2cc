import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { bank, pay } from "../gate/bank.js";
import { auditLog, CLI, codes, openSeal, thread } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { behindProxy, openService } from "../support/service.js";
import { runNode } from "../support/workers.js";

const READER = fileURLToPath(new URL("../support/killed-reader.js", import.meta.url));
const READ = { risk: "read", trustedOutput: true };
const look = (n) => ({ name: "look", args: { n } });
const EIGHT = [1, 2, 3, 4, 5, 6, 7, 8].map(look);
const eight = (outcome) => Array(8).fill(outcome);

async function kill(options) {
  const { status, stderr } = await runNode(READER, JSON.stringify({ signal: "SIGKILL", ...options }));
  expect([status, stderr]).toEqual([options.signal ?? "SIGKILL", ""]);
}

/** Each call's outcome, which the log in `home` and the trace must agree on, and whether the trace admits gaps. */
async function told(home, service) {
  const { events } = await openSeal({}, service ? { service } : { home }).trace("thread");
  const log = (await auditLog(openSeal({}, { home }))).filter((entry) => entry.thread === "thread");
  const outcomes = log.map(({ outcome }) => outcome);
  expect(events.flatMap(({ data }) => data.passes ?? []).map(({ outcome }) => outcome)).toEqual(outcomes);
  return { outcomes, hasGaps: events[0].data.logHasGaps };
}

describe("the embedded service has every answered call in its log", () => {
  test.each([
    ["eight reads", "SIGTERM", EIGHT, eight("ran")],
    ["eight reads", "SIGINT", EIGHT, eight("ran")],
    ["eight parallel reads", "SIGKILL", [EIGHT], eight("ran")],
    ["a cached answer", "SIGKILL", [look(1), look(1)], ["ran", "cached"]],
    ["a refusal by the policy", "SIGKILL", [look(500)], ["refused"]],
    ["a call of no tool", "SIGKILL", [{ name: "missing" }], ["refused"]],
  ])("after %s and %s", async (_what, signal, turns, outcomes) => {
    const home = scratchFolder();
    await kill({ home, turns, signal });
    expect(await told(home)).toEqual({ outcomes, hasGaps: false });
  });
});

describe("a shared service", () => {
  async function proxied(meddle) {
    const home = scratchFolder();
    const real = await openService({ home });
    return { home, real, service: await behindProxy(real, meddle) };
  }

  test.each([
    ["eight reads", EIGHT],
    ["eight parallel reads", [EIGHT]],
  ])("has the records of %s before the model has their answers", async (_what, turns) => {
    // A record that was sent but not waited for would still be here at the kill.
    const { home, real, service } = await proxied(async ({ path, forward }) => {
      if (path === "/v1/records") await sleep(50);
      return forward();
    });
    await kill({ service, turns });
    expect(await told(home, real)).toEqual({ outcomes: eight("ran"), hasGaps: false });
  });

  test("shows reads whose records never came as unknown, and admits the gap", async () => {
    const { home, real, service } = await proxied(async ({ path, forward }) =>
      path === "/v1/records" ? { status: 200, json: {} } : forward(),
    );
    await kill({ service, turns: EIGHT });
    expect(await told(home, real)).toEqual({ outcomes: eight("unknown"), hasGaps: true });
    expect((await runNode(CLI, "audit", "verify", "--home", home)).status).toBe(0);
  });

  test("has a refusal before the model does", async () => {
    const home = scratchFolder();
    const service = await openService({ home });
    await kill({ service, turns: [look(1), look(500), { name: "missing" }] });
    expect(await told(home, service)).toEqual({ outcomes: ["ran", "refused", "refused"], hasGaps: false });
  });

  test("shows each read once, even when every request arrives twice", async () => {
    const { home, real, service } = await proxied(({ forward }) => forward().then(() => forward()));
    const { seal, start } = bank(READ, { service, turns: [pay(1), [pay(2), pay(3)]] });
    expect(codes(await start())).toEqual(["ok", "ok", "ok"]);
    await seal.close();
    expect(await told(home, real)).toEqual({ outcomes: ["ran", "ran", "ran"], hasGaps: false });
  });

  test("does not let a replay's record hide the run whose record was lost", async () => {
    const { home, real, service } = await proxied(async ({ path, forward }) =>
      path === "/v1/records" ? { status: 200, json: {} } : forward(),
    );
    const first = bank(READ, { service });
    await first.start();
    await first.seal.close();
    const history = [];
    for await (const state of first.agent.graph.getStateHistory(thread())) history.push(state);
    const second = first.redeploy(READ, { service: real });
    await second.agent.invoke(null, history.find(({ next }) => next.includes("tools")).config);
    await second.seal.close();
    expect(await told(home, real)).toEqual({ outcomes: ["unknown", "ran"], hasGaps: true });
  });
});
