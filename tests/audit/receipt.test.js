import { createPrivateKey, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import * as onNode from "callseal/verify";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { bank, PASSKEY } from "../gate/bank.js";
import { auditLog } from "../support/agents.js";

/** The verifier as a browser gets it, with only Web globals around it. A Node import fails the build. */
async function loadInBrowserBundle() {
  const { outputFiles } = await build({
    stdin: { contents: 'export * from "callseal/verify";', resolveDir: import.meta.dirname },
    bundle: true,
    platform: "browser",
    globalName: "verifier",
    write: false,
  });
  const web = { crypto, atob, btoa, TextEncoder, TextDecoder, URL, Uint8Array, ArrayBuffer };
  return runInNewContext(`${outputFiles[0].text}; verifier`, web);
}

async function twoReceipts() {
  const { seal, start, approve, wake } = bank(PASSKEY);
  for (const id of ["a", "b"]) {
    await start(id);
    await approve();
    await wake("wake", id);
  }
  const log = await auditLog(seal);
  const { publicKey: x, privateKey: d } = JSON.parse(readFileSync(join(seal.home, "service-key.json")));
  const key = createPrivateKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x, d } });
  return {
    receipts: log.flatMap(({ receipt }) => receipt ?? []),
    keys: { service: x, passkeys: log.flatMap(({ passkey }) => passkey ?? []) },
    /** What a faulty service would issue. */
    resigned({ intent, signature: _old, ...fields }) {
      const signature = sign(null, Buffer.from(onNode.canonicalJson(fields)), key).toString("base64url");
      return { ...fields, intent, signature };
    },
  };
}

test.each([
  ["on Node", () => onNode],
  ["in a browser bundle", loadInBrowserBundle],
])("verifyReceipt %s accepts a real receipt and names what is wrong with others", async (_where, load) => {
  const { verifyReceipt } = await load();
  const { receipts, keys, resigned } = await twoReceipts();
  const [real, other] = receipts;
  await expect(verifyReceipt(real, keys)).resolves.toBeUndefined();

  const withArgs = (args) => ({ ...real, intent: { ...real.intent, args } });
  for (const [complaint, receipt, trusted] of [
    ["format", null],
    ["format", { ...real, version: "callseal.receipt.v2" }],
    ["format", withArgs({ note: "\ud800" })],
    ["not the one that was signed", withArgs({ amount: 501 })],
    ["service key", { ...real, approvals: [] }],
    ["service key", { ...real, signature: other.signature }],
    ["service key", { ...real, signature: undefined }],
    ["service key", { ...real, signature: `${real.signature}!` }],
    ["service key", { ...real, signature: ` ${real.signature}` }],
    ["service key", real, { service: real.agentKey }],
    ["service key", real, { service: `${keys.service}!` }],
    ["not trusted", real, { passkeys: [] }],
    ["agent's signature", resigned({ ...real, agentSignature: other.agentSignature })],
    ["after expiry", resigned({ ...real, verifiedAt: real.intent.expiresAt })],
    ["assertion is wrong", resigned({ ...real, approvals: other.approvals })],
    ["assertion is wrong", resigned({ ...real, approvals: [{ ...real.approvals[0], person: "other" }] })],
  ]) {
    await expect(verifyReceipt(receipt, { ...keys, ...trusted })).rejects.toMatchObject({
      code: "verification_failed",
      message: expect.stringContaining(complaint),
    });
  }
});
