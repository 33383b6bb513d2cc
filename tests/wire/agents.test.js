import { createHash } from "node:crypto";
import { canonicalJson } from "callseal/verify";
import { createLocalJWKSet, jwtVerify } from "jose";
import { afterEach, expect, test, vi } from "vitest";
import { all, newSeed, proposeDelegation, pruneWire, signerFromSeed } from "../../dist/internals/service.js";
import { describeOnEachStore } from "../support/postgres.js";
import { colonHash } from "./stand-in.js";
import { openWire, PAYMENT } from "./wire.js";

afterEach(() => vi.useRealTimers());
const skip = (seconds) => vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + seconds * 1000 });
const denied = (reason) => ({ decision: "deny", reason });

describeOnEachStore("agents on the wire", (newStore) => {
  test("an allow has a challenge that can be recomputed, an artifact, a signal and a record", async () => {
    const wire = await openWire(await newStore());
    const asked = { action: "write", recipient: "/ws/a", metadata: { z: "\0é", a: "x".repeat(1_000_000) } };
    const started = await wire.start({ ...asked, amount: null });
    const { agentId, delegationId, intent } = started;
    expect(started).toMatchObject({
      expiresIn: 60,
      intent: { ...asked, agentId, delegationId, policyId: expect.any(String) },
    });
    expect(createHash("sha256").update(canonicalJson(intent)).digest("base64url")).toBe(started.challenge);

    const { artifact, decision, ...signal } = await wire.verify(started);
    expect([decision, signal]).toMatchObject([
      "allow",
      { ...asked, agentId, delegationId, verifiedBy: "agent" },
    ]);
    expect(await wire.call(`/signal/${signal.signalId}`)).toEqual(signal);
    const keys = (await wire.send("/.well-known/fs-keys.json", undefined, "none")).body;
    expect(keys.callseal).toEqual({ api: 1, database: expect.any(String) });
    const { payload } = await jwtVerify(artifact, createLocalJWKSet(keys), {
      typ: "fs-artifact+jwt",
      issuer: wire.url,
    });
    expect(payload).toMatchObject({
      exp: payload.iat + 300,
      act: { typ: "agent", id: agentId },
      fs: { paramsHash: colonHash(intent.nonce, asked) },
    });

    await wire.start({ agentId: "nobody" });
    await wire.verify(started);
    await expect
      .poll(
        async () => {
          const rows = await wire.core.database.read(all`select body from audit_records order by at`);
          const records = rows
            .map(({ body }) => JSON.parse(body))
            .filter(({ kind }) => kind.startsWith("wire"));
          return records.sort((one, other) => (one.reason ?? "").localeCompare(other.reason ?? ""));
        },
        { timeout: 10_000 },
      )
      .toMatchObject([
        { kind: "wire_allowed", intent, proof: { agentKey: wire.signer.publicKey } },
        { kind: "wire_denied", reason: "agent_not_found" },
        { kind: "wire_denied", reason: "invalid_challenge" },
      ]);
  });

  test("of 20 verifies one wins, and of 20 consumes", async () => {
    const wire = await openWire(await newStore());
    const twenty = (act) => Promise.all(Array.from({ length: 20 }, act));
    const started = await wire.start();
    const allows = (await twenty(() => wire.verify(started))).filter(({ decision }) => decision === "allow");
    expect(allows).toHaveLength(1);
    const uses = await twenty(() => wire.send("/artifact/consume", { artifact: allows[0].artifact }));
    expect(uses.map(({ status, body }) => `${status} ${body.reason}`).sort()).toEqual([
      "200 undefined",
      ...Array(19).fill("409 already_consumed"),
    ]);
  });

  test("a wrong signature or another agent is denied, and uses the challenge up", async () => {
    const wire = await openWire(await newStore());
    await wire.call("/agent/register", { agentId: "other", publicKey: wire.signer.publicKey });
    for (const [fields, reason] of [
      [{ signature: "AAAA" }, "verification_failed"],
      [{ agentId: "other" }, "invalid_challenge"],
    ]) {
      const started = await wire.start();
      expect(await wire.verify(started, fields)).toEqual(denied(reason));
      expect(await wire.verify(started)).toEqual(denied("invalid_challenge"));
    }
    expect(await wire.start({ agentId: "other" })).toMatchObject(denied("delegation_invalid"));
  });

  test("challenges and artifacts expire, and are then pruned", async () => {
    const wire = await openWire(await newStore());
    const [late, { artifact, signalId }] = [await wire.start(), await wire.verify(await wire.start())];
    const prune = () => wire.core.journal.commit(() => pruneWire(Date.now()));
    skip(61);
    expect(await wire.verify(late)).toEqual(denied("challenge_expired"));
    await prune();
    expect((await wire.send(`/signal/${signalId}`)).status).toBe(200);
    skip(241);
    expect((await wire.call("/artifact/consume", { artifact })).reason).toBe("artifact_expired");
    await prune();
    expect((await wire.send(`/signal/${signalId}`)).status).toBe(404);
    skip(86_400);
    expect((await wire.call(`/agent/delegation/${wire.agentId}/status`)).status).toBe("EXPIRED");
  });

  test("a new key voids the delegation and its artifacts", async () => {
    const wire = await openWire(await newStore());
    const { agentId } = wire;
    const { artifact, delegationId } = await wire.verify(await wire.start());
    expect((await wire.call("/agent/list")).agents).toMatchObject([
      { agentId, delegation: { delegationId } },
    ]);
    expect((await wire.call(`/agent/delegation/${agentId}/status`)).status).toBe("ACTIVE");
    const started = await wire.start();
    const register = ({ publicKey }) => wire.call("/agent/register", { agentId, publicKey });
    expect(await register(signerFromSeed(newSeed()))).toMatchObject({ delegationInvalidated: true });
    await register(wire.signer);
    expect(await wire.verify(started)).toEqual(denied("delegation_invalid"));
    expect((await wire.call("/artifact/consume", { artifact })).reason).toBe("artifact_revoked");
    expect(
      (await wire.call("/artifact/consume", { artifact: `${artifact.slice(0, -6)}AAAAAA` })).reason,
    ).toBe("artifact_invalid");
    expect((await wire.call(`/agent/delegation/${delegationId}/status`)).status).toBe("CANCELLED");
    expect((await wire.send("/agent/delegation/%00/status")).status).toBe(404);
  });

  test("a proposal is pending until it is signed, and allows nothing", async () => {
    const wire = await openWire(await newStore());
    const { policyId } = (await wire.start()).intent;
    await wire.call("/agent/register", { agentId: "other", publicKey: wire.signer.publicKey });
    const proposal = { agentId: "other", policyId, expiresAt: Date.now() + 60_000, quorum: 1 };
    await wire.core.journal.commit((log) => proposeDelegation(proposal, "lead", log));
    const status = async () => (await wire.call("/agent/delegation/other/status")).status;
    expect(await status()).toBe("PENDING_APPROVAL");
    expect(await wire.start({ agentId: "other" })).toMatchObject(denied("delegation_invalid"));
    skip(61);
    expect(await status()).toBe("EXPIRED");
  });

  test("a policy's expiry ends its challenges and artifacts", async () => {
    const policy = { expiresAt: new Date(Date.now() + 40_000).toISOString() };
    const wire = await openWire(await newStore(), { policy });
    const [started, { artifact }] = [await wire.start(), await wire.verify(await wire.start())];
    skip(41);
    expect(await wire.start()).toMatchObject(denied("policy_expired"));
    expect(await wire.verify(started)).toEqual(denied("policy_expired"));
    expect((await wire.call("/artifact/consume", { artifact })).reason).toBe("artifact_expired");
  });

  test("the delegation's policy denies at the start", async () => {
    const policy = {
      allowedActions: ["pay"],
      allowedRecipients: ["alice", "/ws/*"],
      maxAmountPerAction: 5,
      allowedFromSources: ["shop"],
      requiredMetadata: { env: "prod" },
    };
    const wire = await openWire(await newStore(), { policy });
    const good = { agentId: wire.agentId, ...PAYMENT, source: "shop", metadata: { env: "prod" } };
    const cut = `/ws/${"a".repeat(252)}`;
    const whole = (path) => ({ recipient: cut, metadata: { env: "prod", args: { path } } });
    expect(await wire.start({ ...good, ...whole(`${cut}/b`) })).toHaveProperty("challenge");
    for (const [change, reason] of [
      [{ action: "drop" }, "action_not_allowed"],
      [{ amount: 5.01 }, "amount_exceeds_policy"],
      [{ recipient: "/ws/../etc" }, "recipient_not_allowed"],
      [{ recipient: cut }, "recipient_not_allowed"],
      [whole(`${cut}/../../etc`), "recipient_not_allowed"],
      [{ source: null }, "source_not_allowed"],
      [{ metadata: {} }, "metadata_mismatch"],
      [{ delegationId: "del_0" }, "delegation_invalid"],
    ]) {
      expect(await wire.send("/challenge/start", { ...good, ...change })).toEqual({
        status: 403,
        body: { ...denied(reason), error: reason },
      });
    }
    expect(
      await (await openWire(await newStore(), { policy: { requireBiometric: true } })).start(),
    ).toMatchObject(denied("biometric_required"));
  });

  test("the delegation binds the arguments, and its tools' rules and limits hold", async () => {
    const pay = { rules: [{ require: "args.amount >= 2" }], limits: [{ calls: 1, per: "1h" }] };
    const policy = { maxAmountPerAction: 5, allowedRecipients: ["alice"], tools: { pay } };
    const wire = await openWire(await newStore(), { policy });
    for (const [change, reason] of [
      [{ metadata: { args: { amountUsd: 9999 } } }, "amount_exceeds_policy"],
      [{ amount: null }, "amount_exceeds_policy"],
      [{ metadata: { args: { amount: 5, cc: "eve" } } }, "recipient_not_allowed"],
      [{ amount: 1 }, "metadata_mismatch"],
    ]) {
      expect(await wire.start({ ...PAYMENT, ...change })).toMatchObject(denied(reason));
    }
    expect(await wire.verify(await wire.start())).toMatchObject({ decision: "allow" });
    expect(await wire.verify(await wire.start())).toEqual(denied("quota_exceeded"));
  });

  test("every documented endpoint needs a key, and answers a malformed body with a JSON 400", async () => {
    const wire = await openWire(await newStore());
    const { paths } = await wire.call("/openapi.json");
    const documented = Object.entries(paths).filter(([, { post, get }]) =>
      (post ?? get).tags?.includes("wire protocol"),
    );
    expect(documented).toHaveLength(10);
    for (const [path, { post, get }] of documented) {
      if (get?.security) continue;
      expect((await wire.send(path.replace("{id}", "x"), post && {}, "wrong")).status).toBe(401);
      for (const body of post ? ["", "{", "null", "[]", "{}", '{"agentId":1,"userId":"\\u0000"}'] : []) {
        expect(await wire.send(path, body), `${path} ${body}`).toMatchObject({
          status: 400,
          body: { error: expect.any(String) },
        });
      }
    }
    for (const field of [
      '"metadata":{"a":1e999}',
      '"metadata":{"a":"\\ud800"}',
      '"metadata":[]',
      '"amount":"5"',
      '"mandateId":"m"',
    ]) {
      const body = `{"agentId":"${wire.agentId}","action":"a","recipient":"b",${field}}`;
      expect((await wire.send("/challenge/start", body)).status, field).toBe(400);
    }
  });
});
