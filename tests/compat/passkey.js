// A passkey that can be kept as JSON, unlike testApprover's. It makes the requests that the pages make.
import { createHash, generateKeyPairSync, randomBytes, sign } from "node:crypto";
import { isoCBOR } from "@simplewebauthn/server/helpers";
import { challengeOfGrant } from "callseal/verify";

const PRESENT_AND_VERIFIED = 0x05;
const HAS_CREDENTIAL = 0x40;

const digest = (data) => createHash("sha256").update(data).digest();
const bytes = (text) => Buffer.from(text, "base64url");
const text = (data) => Buffer.from(data).toString("base64url");
const credential = (id, response) => ({
  id,
  rawId: id,
  type: "public-key",
  clientExtensionResults: {},
  response,
});
const clientData = (type, challenge, link) =>
  JSON.stringify({ type, challenge, origin: new URL(link).origin });
const authenticatorData = (link, flags) =>
  Buffer.concat([digest(new URL(link).hostname), Buffer.of(flags), Buffer.alloc(4)]);

async function fromPage(link, path, body) {
  const { origin, pathname } = new URL(link);
  const response = await fetch(new URL(`../api/${path.replace("ID", pathname.split("/").at(-1))}`, link), {
    method: body ? "POST" : "GET",
    headers: { origin, "content-type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Resolves to the new passkey, with its private key. */
export async function enrol(link) {
  const { options } = await fromPage(link, "invitations/ID");
  const key = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" });
  const id = randomBytes(32);
  const [x, y] = [key.x, key.y].map((part) => new Uint8Array(bytes(part)));
  // COSE labels for an ES256 key on P-256.
  const publicKey = new Map([
    [1, 2],
    [3, -7],
    [-1, 1],
    [-2, x],
    [-3, y],
  ]);
  const authData = Buffer.concat([
    authenticatorData(link, PRESENT_AND_VERIFIED | HAS_CREDENTIAL),
    Buffer.alloc(16),
    Buffer.of(0, id.length),
    id,
    isoCBOR.encode(publicKey),
  ]);
  const attestation = { fmt: "none", attStmt: new Map(), authData: new Uint8Array(authData) };
  const response = {
    clientDataJSON: text(clientData("webauthn.create", options.challenge, link)),
    attestationObject: text(isoCBOR.encode(new Map(Object.entries(attestation)))),
  };
  await fromPage(link, "invitations/ID", credential(text(id), response));
  return { id: text(id), userHandle: options.user.id, key };
}

function assertion({ id, userHandle, key }, challenge, link) {
  const client = clientData("webauthn.get", challenge, link);
  const authenticator = authenticatorData(link, PRESENT_AND_VERIFIED);
  return credential(id, {
    clientDataJSON: text(client),
    authenticatorData: text(authenticator),
    signature: text(sign("sha256", Buffer.concat([authenticator, digest(client)]), { key, format: "jwk" })),
    userHandle,
  });
}

export async function approve(passkey, link) {
  const { challenge } = await fromPage(link, "requests/ID");
  await fromPage(link, "requests/ID/approve", assertion(passkey, challenge, link));
}

/** Signs for as many calls and minutes as the policy offers, in the narrowest folder. */
export async function grant(passkey, link) {
  const { challenge, intent, terms } = await fromPage(link, "requests/ID");
  const { agent, thread, tool, policy } = intent;
  const { calls, minutes, folders, paths } = terms.grant;
  const bounds = {
    calls,
    folder: folders[0],
    expiresAt: new Date(Date.now() + minutes * 60_000).toISOString(),
  };
  const covers = { agent, thread, tool, policy, firstCall: challenge, quorum: 1, paths, ...bounds };
  const signed = challengeOfGrant({ version: "callseal.grant.v1", ...covers });
  await fromPage(link, "requests/ID/grant", { bounds, assertion: assertion(passkey, signed, link) });
}

export const reject = (link) => fromPage(link, "requests/ID/reject", {});
