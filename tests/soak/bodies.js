import assert from "node:assert/strict";
import { testService } from "callseal/testing";
import fc from "fast-check";
import { AGENT_HEADER, agentToken } from "../../dist/service/agent-api/token.js";
import { openCore } from "../../dist/service/open.js";
import { connectAgent, payCall, signCall } from "../support/replica.js";
import { verifiedIntents } from "./support.js";

const PATIENCE_MS = 10_000;

const pathsIn = (value) =>
  Object.entries(value).flatMap(([key, inner]) => [
    [key],
    ...(inner && typeof inner === "object" ? pathsIn(inner).map((path) => [key, ...path]) : []),
  ]);
const replaced = (body, [key, ...rest], value) => ({
  ...body,
  [key]: rest.length > 0 ? replaced(body[key], rest, value) : value,
});

/** A valid body with one value replaced, or cut short, or any JSON, or any bytes. */
function damaged(valid) {
  const text = JSON.stringify(valid);
  const value = fc.oneof(fc.jsonValue(), fc.constantFrom(undefined, "\0", "\ud800", -1, 0.5, 2 ** 53, 1e308));
  const changed = fc
    .tuple(fc.constantFrom(...pathsIn(valid)), value)
    .map(([path, other]) => JSON.stringify(replaced(valid, path, other)));
  const cut = fc.nat(text.length - 1).map((length) => text.slice(0, length));
  return fc.oneof({ arbitrary: changed, weight: 7 }, cut, fc.json(), fc.uint8Array());
}

export async function requestBodies({ seed, bodies }, store) {
  const service = await testService(store);
  const agent = await connectAgent(service);
  const core = await openCore(store);
  const serviceKey = core.signer.publicKey;
  await core.close();
  async function post(name, body) {
    const token = agentToken(agent.agentId, agent.signer, serviceKey);
    const headers = { authorization: `Bearer ${service.apiKey}`, [AGENT_HEADER]: token };
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const reply = await fetch(`${service.url}/v1/${name}`, { method: "POST", headers, body, signal });
    const json = await reply.json();
    assert(reply.ok || (reply.status < 500 && json.error), `${name}: ${reply.status} ${json.error}`);
    return reply.status;
  }
  const valid = {
    challenge: { ...payCall("challenged"), lifetimeMs: 60_000 },
    verify: await signCall(agent, "verified"),
    ask: { ...(await signCall(agent, "asked")), id: "a".repeat(32), why: "It pays.", quorum: 1 },
    mark: { thread: "marked", source: "fetch", cleanTurns: [], findings: [] },
  };
  for (const [name, body] of Object.entries(valid)) {
    const answered = fc.asyncProperty(damaged(body), (text) => post(name, text).then(() => true));
    await fc.assert(answered, { seed, numRuns: bodies / 4, endOnFailure: true });
    assert.equal(await post(name, "[".repeat(30_000) + "]".repeat(30_000)), 400);
    assert.equal(await post(name, JSON.stringify(body)), 200);
  }
  await agent.close();
  await service.close();
  // No changed intent was accepted under the signature of the true one.
  assert.deepEqual(await verifiedIntents(store), [valid.verify.intent]);
  return `${bodies} generated bodies`;
}
