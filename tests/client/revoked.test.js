import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bank, PASSKEY, pay, runSql } from "../gate/bank.js";
import { ask, codes, replies, thread } from "../support/agents.js";
import { watchCauses } from "../support/log.js";
import { scratchFolder } from "../support/scratch.js";
import { behindProxy, openService } from "../support/service.js";

const REVOKE_KEY = "update api_keys set revoked_at = 1";

function saidOnStderr() {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.map(([text]) => text);
}

/** An agent whose service runs `sql` as the first wait arrives, or `afterMs` into it. */
async function losingAccess(sql, { afterMs, ...options } = {}) {
  const home = scratchFolder();
  let isDue = true;
  const service = await behindProxy(await openService({ home }), ({ path, forward }) => {
    if (path === "/v1/wait" && isDue) {
      isDue = false;
      if (afterMs) setTimeout(() => runSql(home, sql), afterMs);
      else runSql(home, sql);
    }
    return forward();
  });
  return bank(PASSKEY, { service, ...options });
}

describe("a waiting run gets a refusal, and close resolves", () => {
  test.each([
    ["the API key is revoked", REVOKE_KEY, "API key is missing, unknown or revoked", true],
    ["the agent is removed", "delete from agents", "not registered", true],
    ["the agent has a new key", `update agents set public_key = '${"A".repeat(43)}'`, "not the one", true],
    ["the delegation is revoked", "update delegations set state = 'revoked'", "no delegation", false],
    ["the delegation expires", "update delegations set expires_at = 1", "no delegation", false],
  ])("when %s", async (_what, sql, why, losesRecords) => {
    const causeOf = watchCauses();
    const said = saidOnStderr();
    const { seal, agent, runs } = await losingAccess(sql);
    const state = await seal.run(agent, ask(), thread());
    expect(replies(state)).toMatchObject([{ status: "error" }]);
    expect(causeOf(replies(state)[0])).toContain(why);
    expect(runs).toEqual([]);
    await seal.close();
    await seal.close();
    const warning = expect.stringMatching(`1 audit record could not be delivered.*${why}`);
    expect(said()).toEqual(losesRecords ? [warning] : []);
  });

  test.each([
    ["parallel calls", { turns: [[pay(1), pay(2)]] }, 2],
    ["a tool node", { way: "toolNode" }, 1],
    ["a call that cannot pause", { checkpointer: undefined }, 1],
    ["a wait that is under way", { afterMs: 200 }, 1],
  ])("for %s", { timeout: 15_000 }, async (_what, options, calls) => {
    saidOnStderr();
    const { seal, agent, runs } = await losingAccess(REVOKE_KEY, options);
    expect(codes(await seal.run(agent, ask(), thread()))).toEqual(Array(calls).fill("gate_unavailable"));
    expect(runs).toEqual([]);
    await seal.close();
  });
});

test("a run whose waits alone are refused throws, and its request stays open", async () => {
  const service = await behindProxy(await openService(), async ({ path, forward }) =>
    path === "/v1/wait" ? { status: 403, json: { error: "Blocked." } } : forward(),
  );
  const { seal, agent } = bank(PASSKEY, { service });
  await expect(seal.run(agent, ask(), thread())).rejects.toThrow("403: Blocked.");
  expect(await seal.pending()).toHaveLength(1);
});
