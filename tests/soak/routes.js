// A well-formed body for each route of the service that takes one.
import { newSeed, proofChallenge, SoftwarePasskey, signerFromSeed } from "../../dist/internals/service.js";
import { askPerson, justClaimed, newLease, payCall, signCall } from "../support/replica.js";

const HASH = "A".repeat(43);

async function agentBodies(agent) {
  const [id, thread] = [await askPerson(agent, "rejected"), "thread"];
  // A settled request, which `wait` answers at once.
  await agent.reject(id, "soak");
  const kept = { args: { to: "a" }, verdict: "agent", roles: { to: "urls" } };
  const record = { ...payCall("verified"), verdict: "agent", reason: "allowed", outcome: "ran", kept, ms: 1 };
  const finding = { id: "a", severity: "low", message: "a", evidenceHash: HASH, provenance: "a" };
  const [step, tokens] = [{ id: "step", thread, run: "run" }, { tokens: 5 }];
  const bodies = {
    "/v1/challenge": { ...payCall("challenged"), lifetimeMs: 60_000 },
    "/v1/verify": await signCall(agent, "verified"),
    "/v1/ask": { ...(await signCall(agent, "asked")), id: "a".repeat(32), why: "It pays.", quorum: 1 },
    "/v1/reenter": {
      ...payCall("verified"),
      seen: justClaimed(await signCall(agent, "verified")),
      lease: newLease(),
    },
    "/v1/finish": {
      ...payCall("verified"),
      attempt: 1,
      state: "done",
      result: "1",
      sideEffect: true,
      record,
    },
    "/v1/mark": { thread, source: "fetch", cleanTurns: [HASH], findings: [finding] },
    "/v1/memory": { thread, read: [HASH], written: [HASH], exposed: true },
    "/v1/reserve": {
      ...step,
      limits: { run: { tokens: 1e6 } },
      fixed: tokens,
      output: { each: tokens, most: 9 },
    },
    "/v1/settle": { settlements: [{ ...step, spent: tokens }] },
    "/v1/preview": { ...(await signCall(agent, "previewed")), needsPerson: false, quorum: 1 },
    "/v1/bills": { thread },
    "/v1/records": { records: [record] },
    "/v1/answers": { id, answers: 1 },
    "/v1/reject": { id, by: "soak" },
    "/v1/wait": { id },
    "/v1/request": { id },
    "/v1/confirm": { id, confirmation: { user: "a", signature: "a" }, set: { amount: 1 } },
    "/v1/edit": { id, changes: { set: { amount: 1 }, unset: ["to"], resumed: HASH } },
    "/v1/withdraw": { thread: "empty", checkpoint: "1f000000-0000-6000-8000-000000000000", which: "earlier" },
    "/v1/overrun": { thread: "slow", id: "a", ms: 1 },
    "/v1/seen": {
      thread,
      user: "a",
      since: 0,
      changes: {
        by: HASH,
        doubt: [{ kind: "order" }],
        put: [{ kind: "order", key: "a", value: "1" }],
        readAt: 0,
      },
    },
    "/v1/trace": { thread: "empty" },
    "/v1/pending": {},
  };
  for (const path of ["/v1/challenge", "/v1/verify", "/v1/finish"])
    bodies[`${path}/batch`] = { bodies: [bodies[path]] };
  return bodies;
}

/** `post(path, body)` resolves to the service's reply. `ids` fill the holes in a route's path. */
export async function sampleBodies({ agent, core, passkey, url, post }) {
  const { agentId } = agent;
  const { publicKey } = signerFromSeed(newSeed());
  const payment = { agentId, action: "pay", recipient: "alice", amount: 5, source: "a", metadata: { a: 1 } };
  async function answer() {
    const { challenge } = await post("/challenge/start", payment);
    return { agentId, challenge, signature: agent.signer.sign(Buffer.from(challenge, "base64url")) };
  }
  const ids = { id: await askPerson(agent, "shown"), token: await core.people.invite("guest", "approver") };
  const assertion = passkey.sign((await core.requests.view(ids.id)).challenge, url);
  const registration = (options) => new SoftwarePasskey().register(options, url);
  const expiresAt = Date.now() + 3_600_000;
  const policy = { name: "small", rules: { allowedActions: ["pay"], requiredMetadata: { a: 1 } } };
  const { id: policyId } = await post("/api/console/policies/create", policy);
  const bodies = {
    ...(await agentBodies(agent)),
    "/challenge/start": payment,
    "/challenge/verify": await answer(),
    "/artifact/consume": { artifact: (await post("/challenge/verify", await answer())).artifact },
    "/register/start": { userId: "user", saveMode: "passwords", rotate: true, invitation: "a" },
    "/register/complete": registration(await post("/register/start", { userId: "new user" })),
    "/agent/register": { agentId: "spare", publicKey },
    "/api/requests/{id}/grant": {
      assertion,
      bounds: { calls: 1, expiresAt: new Date(expiresAt).toISOString() },
    },
    "/api/requests/{id}/approve": assertion,
    "/api/requests/{id}/edit": { set: { amount: 1 }, assertion },
    "/api/requests/{id}/revoke": {},
    "/api/requests/{id}/reject": { reason: "No." },
    "/api/invitations/{token}": registration((await core.people.invitation(ids.token, url)).options),
    "/api/console/people/invite": { name: "guest", role: "approver" },
    "/api/console/people/role": { name: "guest", role: "administrator" },
    "/api/console/passkeys/add": { name: "guest", replaces: "a" },
    "/api/console/invitations/cancel": { id: "a" },
    "/api/console/passkeys/remove": { name: "guest", id: "a" },
    "/api/console/people/remove": { name: "guest" },
    "/api/console/agents/create": { id: "other", publicKey },
    "/api/console/agents/rekey": { id: "other", publicKey },
    "/api/console/api-keys/create": { name: "spare" },
    "/api/console/api-keys/revoke": { id: "a" },
    "/api/console/groups/add": { group: "managers", person: "guest" },
    "/api/console/groups/remove": { group: "managers", person: "guest" },
    "/api/console/policies/check": { rules: policy.rules },
    "/api/console/policies/create": policy,
    "/api/console/delegations/propose": { agentId: "spare", policyId, expiresAt, quorum: 1 },
    "/api/console/delegations/revoke": { id: "a" },
    "/api/console/grants/revoke": { id: "a" },
    "/api/console/activity": { from: 1, agent: "a", user: "a", state: "ran", approver: "a" },
    "/api/console/activity/summary": { from: 1, to: 9, thread: "a", tool: "a" },
    "/api/console/activity/proof": { agent: "a", thread: "a" },
    "/api/console/audit/search": {
      text: "a",
      thread: "a",
      kind: "call",
      before: { at: 9, writer: "a", seq: 1 },
    },
    "/api/console/audit/verify": { again: false },
    "/api/console/sign-in": {},
    // Last, as it ends the session.
    "/api/console/sign-out": {},
  };
  return { bodies, ids };
}

/** The console's proof over `fields`, so that a damaged field gets past the signature to the code behind it. */
export async function withProof(url, passkey, route, fields) {
  const { nonce } = await (await fetch(`${url}/api/console/nonce`)).json();
  const challenge = proofChallenge(route.replace("/api/console/", ""), fields, nonce);
  return { ...fields, proof: { nonce, assertion: passkey.sign(challenge, url) } };
}
