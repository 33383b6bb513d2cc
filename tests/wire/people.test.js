import { isoCBOR } from "@simplewebauthn/server/helpers";
import { describe, expect, test } from "vitest";
import { run, SoftwarePasskey } from "../../dist/internals/service.js";
import { ask, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { describeOnEachStore } from "../support/postgres.js";
import { scratchFolder } from "../support/scratch.js";
import { openWire, PAYMENT } from "./wire.js";

const APP = "https://shop.example";

async function withUser(store) {
  const wire = await openWire(store, { appOrigins: [APP] });
  async function finish(options, origin = APP) {
    const passkey = new SoftwarePasskey();
    return { passkey, ...(await wire.send("/register/complete", passkey.register(options, origin))) };
  }
  const begin = (fields) => wire.send("/register/start", { userId: "user-1", ...fields });
  const register = async (fields, origin) => finish((await begin(fields)).body, origin);
  const challenge = async (fields) =>
    (await wire.call("/challenge/start", { userId: "user-1", ...PAYMENT, ...fields })).challenge;
  const pay = async (passkey, origin = APP) =>
    wire.call("/challenge/verify", passkey.sign(await challenge(), origin));
  const { passkey, body } = await register();
  expect(body).toEqual({ status: "registered", userId: "user-1" });
  return { ...wire, passkey, begin, finish, register, challenge, pay };
}

describe("what WebAuthn leaves to the relying party", () => {
  async function registerWith(change) {
    const wire = await openWire({ home: scratchFolder() });
    const options = await wire.call("/register/start", { userId: "user-1" });
    const credential = new SoftwarePasskey().register(options, wire.url);
    const { response } = credential;
    const attestation = isoCBOR.decodeFirst(
      new Uint8Array(Buffer.from(response.attestationObject, "base64url")),
    );
    const clientData = JSON.parse(Buffer.from(response.clientDataJSON, "base64url"));
    change({ credential, attestation, clientData });
    response.attestationObject = Buffer.from(isoCBOR.encode(attestation)).toString("base64url");
    response.clientDataJSON = Buffer.from(JSON.stringify(clientData)).toString("base64url");
    return wire.call("/register/complete", credential);
  }

  /** Turns the key's algorithm from -7 into -36, which the library knows and the service never offers. */
  function useEs512({ attestation }) {
    const data = Buffer.from(attestation.get("authData")).toString("hex");
    attestation.set(
      "authData",
      new Uint8Array(Buffer.from(data.replace("0203262001", "020338232001"), "hex")),
    );
  }

  test("an attestation's certificates are never read", async () => {
    const statement = new Map([["x5c", [Uint8Array.of(1)]]]);
    const reply = await registerWith(({ attestation }) =>
      attestation.set("fmt", "apple").set("attStmt", statement),
    );
    expect(reply.status).toBe("registered");
  });

  test.each([
    ["no other site frames", ({ clientData }) => Object.assign(clientData, { crossOrigin: true })],
    ["its id is not", ({ credential }) => Object.assign(credential, { id: "AAAA", rawId: "AAAA" })],
    ["Unexpected public key alg", useEs512],
  ])("a registration is refused: %s", async (why, change) => {
    expect((await registerWith(change)).error).toContain(why);
  });
});

describeOnEachStore("people on the wire", (newStore) => {
  test("a user signs their own challenge, once, on the service's or the application's pages", async () => {
    const wire = await withUser(await newStore());
    const assertion = wire.passkey.sign(await wire.challenge(), APP);
    const allowed = await wire.call("/challenge/verify", assertion);
    expect(allowed).toMatchObject({ decision: "allow", verifiedBy: "human", userId: "user-1", ...PAYMENT });
    expect(await wire.call("/artifact/consume", allowed)).toEqual({ consumed: true });
    expect((await wire.call("/challenge/verify", assertion)).reason).toBe("invalid_challenge");
    expect((await wire.pay(wire.passkey, wire.url)).decision).toBe("allow");
    expect((await wire.pay(wire.passkey, "https://other.example")).reason).toBe("verification_failed");
    expect((await wire.register({ userId: "user-2" }, "https://other.example")).status).toBe(403);
    expect((await wire.pay((await wire.register({ userId: "user-2" })).passkey)).reason).toBe(
      "verification_failed",
    );
    expect((await wire.call("/challenge/start", { userId: "nobody", ...PAYMENT })).reason).toBe(
      "user_not_found",
    );
    expect(
      (await wire.call("/challenge/verify", wire.passkey.sign((await wire.start()).challenge, APP))).reason,
    ).toBe("invalid_challenge");
  });

  test("requireBiometric denies an assertion whose owner was not verified", async () => {
    const wire = await withUser(await newStore());
    const assertion = wire.passkey.sign(await wire.challenge({ requireBiometric: true }), APP);
    assertion.response.authenticatorData = Buffer.alloc(37, 1).toString("base64url");
    expect((await wire.call("/challenge/verify", assertion)).reason).toBe("biometric_required");
  });

  test("replacing a passkey takes the old one, which then stops working", async () => {
    const wire = await withUser(await newStore());
    const { artifact } = await wire.pay(wire.passkey);
    expect(await wire.begin()).toEqual({ status: 409, body: { error: "credential_exists" } });
    const consent = async (passkey) =>
      passkey.sign((await wire.begin({ rotate: true })).body.options.challenge, APP);
    for (const assertion of [
      undefined,
      await consent(new SoftwarePasskey()),
      wire.passkey.sign(await wire.challenge(), APP),
    ]) {
      expect((await wire.begin({ rotate: true, assertion })).status).toBe(403);
    }
    const { passkey } = await wire.register({ rotate: true, assertion: await consent(wire.passkey) });
    expect((await wire.pay(passkey)).decision).toBe("allow");
    expect((await wire.pay(wire.passkey)).decision).toBe("deny");
    expect((await wire.call("/artifact/consume", { artifact })).reason).toBe("artifact_revoked");
  });

  test("a user with no passkey left needs their own invitation, good once", async () => {
    const wire = await withUser(await newStore());
    await wire.core.journal.commit(() => run`update passkeys set removed_at = 1 where person = 'user-1'`);
    expect((await wire.begin()).status).toBe(409);
    const invite = async (name) => ({
      rotate: true,
      invitation: await wire.core.people.invite(name, "user"),
    });
    expect((await wire.begin(await invite("user-2"))).status).toBe(403);
    const invited = await invite("user-1");
    expect((await wire.pay((await wire.register(invited)).passkey)).decision).toBe("allow");
    expect((await wire.begin(invited)).status).toBe(403);
  });

  test("a name cannot be taken from an approver, or from a user who finished first", async () => {
    const wire = await withUser(await newStore());
    const early = (await wire.begin({ userId: "invited" })).body;
    await wire.core.people.invite("invited");
    expect((await wire.finish(early)).status).toBe(403);
    for (const userId of ["invited", "Invited ", "test administrator"]) {
      expect((await wire.begin({ userId, rotate: true })).status).toBe(403);
    }
    const slow = (await wire.begin({ userId: "user-2" })).body;
    await wire.register({ userId: "user-2" });
    expect((await wire.finish(slow)).status).toBe(409);
  });

  test("a user cannot approve an agent's request", async () => {
    const wire = await withUser(await newStore());
    const { url, apiKey, agentKey } = wire;
    const seal = openSeal(
      { tools: { drop: { risk: "destructive" } } },
      { service: { url, apiKey, agentKey } },
    );
    await WAYS_IN.middleware({ seal, tools: [spyTool("drop")], turns: [{ name: "drop" }] }).invoke(
      ask(),
      thread(),
    );
    const [{ id }] = await seal.pending();
    const { challenge } = await wire.core.requests.view(id);
    await expect(wire.core.requests.approve(id, wire.passkey.sign(challenge, url), url)).rejects.toThrow(
      "may not sign",
    );
  });
});
