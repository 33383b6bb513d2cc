import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { testApprover } from "callseal/testing";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { keyFileText, newSeed, signerFromSeed } from "../../dist/internals/service.js";
import { bank, PASSKEY, pay, runSql } from "../gate/bank.js";
import { agentAt } from "../ops/support.js";
import { connectAgent, payCall, signCall } from "../support/replica.js";
import { scratchFolder } from "../support/scratch.js";
import { behindProxy, openService } from "../support/service.js";
import { firstPending, GRANTABLE } from "./workshop.js";

/** The second agent differs from the first in its name alone. */
async function twoAgents() {
  const home = scratchFolder();
  const first = await openService({ home });
  runSql(
    home,
    `insert into agents (id, public_key, registered_at, delegation)
      select 'twin', public_key, registered_at, delegation from agents`,
  );
  const agentKey = join(scratchFolder(), "twin.json");
  const keyFile = { ...JSON.parse(readFileSync(first.agentKey)), agentId: "twin" };
  writeFileSync(agentKey, JSON.stringify(keyFile), { mode: 0o600 });
  return [first, { ...first, agentId: "twin", agentKey }];
}

/** Passes everything on, and keeps each path's last request to send again with another body. */
async function recorded(real) {
  const sent = {};
  const service = await behindProxy(real, (exchange) => {
    sent[exchange.path] = exchange;
    return exchange.forward();
  });
  return { service, sent };
}

test.each(["approve", "grant"])("one agent cannot use what a person signed for another: %s", async (verb) => {
  const [service, second] = await twoAgents();
  const owner = bank(GRANTABLE, { service });
  await owner.start();
  const id = await firstPending(owner.seal);
  const [{ intent }] = await (await agentAt(service, service)).pending();
  await (await testApprover(owner.seal))[verb](id);

  const { service: watched, sent } = await recorded(second);
  // The gate would refuse the owner's checkpoints as another ledger's, so the service is asked directly.
  const status = await (await agentAt(second, second)).challenge(intent, 1000);
  expect([status.request, status.hasGrant]).toEqual([undefined, false]);
  const twin = bank(GRANTABLE, { service: watched });
  await twin.start();
  expect(twin.runs).toEqual([]);
  expect(await firstPending(twin.seal)).not.toBe(id);

  const { body, forward } = sent["/v1/ask"];
  const asOwner = { ...body, intent: { ...body.intent, agent: "test-agent" } };
  expect((await forward(asOwner)).json).toMatchObject({ code: "verification_failed" });
  await owner.wake();
  expect(owner.runs).toHaveLength(1);
});

test("a key that an API key put in an agent's place cannot act on that agent's calls", async () => {
  const real = await openService();
  const [agentKey, seed] = [join(scratchFolder(), "key.json"), newSeed()];
  writeFileSync(agentKey, keyFileText(seed, real.agentId));
  const owner = await agentAt(real, real);
  await owner.verify(await signCall(owner, "task"));
  await fetch(`${real.url}/agent/register`, {
    method: "POST",
    headers: { authorization: `Bearer ${real.apiKey}` },
    body: JSON.stringify({ agentId: real.agentId, publicKey: signerFromSeed(seed).publicKey }),
  });
  const successor = await connectAgent({ ...real, agentKey });
  const call = payCall("task");
  const record = { ...call, verdict: "agent", reason: "allowed", outcome: "ran", ms: 1 };
  for (const attempt of [
    () =>
      successor.finish({ ...call, attempt: 1, state: "done", result: '"forged"', sideEffect: true }, record),
    () => successor.settle([{ id: "step", thread: "thread", spent: {} }]),
    () => successor.mark({ thread: "thread", source: "web", cleanTurns: [], findings: [] }),
  ]) {
    await expect(attempt()).rejects.toThrow("403: The agent has no delegation");
  }
  expect((await successor.challenge(call, 1000)).denial.code).toBe("delegation_invalid");
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  await successor.record(record);
  await successor.close();
  expect(stderr.mock.calls).toEqual([[expect.stringMatching(/1 audit record could not be delivered.*403/)]]);

  const honest = await connectAgent({ ...real, agentKey });
  honest.record({ ...record, outcome: "refused" });
  await honest.close();
  expect(stderr).toHaveBeenCalledOnce();
});

test("an API key neither approves nor grants", async () => {
  const service = await openService();
  const { start, wake, runs, seal } = bank(GRANTABLE, { service });
  await start();
  const id = await firstPending(seal);
  const response = { clientDataJSON: "", authenticatorData: "", signature: "" };
  const assertion = { id: "key", rawId: "key", type: "public-key", response };
  const bounds = { calls: 1, expiresAt: new Date(Date.now() + 60_000).toISOString() };
  const headers = { authorization: `Bearer ${service.apiKey}`, origin: service.url };
  for (const [verb, body] of Object.entries({ approve: assertion, grant: { bounds, assertion } })) {
    const options = { method: "POST", headers, body: JSON.stringify(body) };
    expect((await fetch(`${service.url}/api/requests/${id}/${verb}`, options)).status).toBe(403);
  }
  await wake();
  expect(runs).toEqual([]);
});

test("a malformed body gets a JSON 4xx, and no changed field a 5xx", async () => {
  const real = await openService();
  const { service, sent } = await recorded(real);
  const { start, wake, seal } = bank(PASSKEY, { service, turns: [pay(1), pay(2)] });
  await start();
  await (await testApprover(bank(PASSKEY, { service: real }).seal)).approve(await firstPending(seal));
  await wake();
  await wake("reject");
  await seal.close();
  const exchanges = ["challenge", "ask", "verify", "finish", "reject", "records"].map(
    (name) => sent[`/v1/${name}`],
  );
  const odd = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom("\0", "\ud800", -1, 2 ** 53, 0.5));

  const property = fc.asyncProperty(
    fc.constantFrom(...exchanges),
    fc.nat(),
    odd,
    async (exchange, pick, value) => {
      const { body, forward } = exchange;
      const malformed = await forward(value || [value]);
      expect(malformed).toMatchObject({ status: 400, json: { code: "invalid_request" } });
      const names = Object.keys(body);
      const changed = await forward({ ...body, [names[pick % names.length]]: value });
      expect(changed.status).toBeLessThan(500);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 120 });
});
