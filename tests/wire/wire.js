import { readFileSync } from "node:fs";
import { join } from "node:path";
import { testService } from "callseal/testing";
import { onTestFinished } from "vitest";
import { openCore } from "../../dist/service/open.js";
import { signerFromSeed } from "../../dist/store/key-file.js";
import { scratchFolder } from "../support/scratch.js";

export const PAYMENT = { action: "pay", recipient: "alice", amount: 5 };

/** A real service, a plain client of its wire protocol, and a second handle on its store. */
export async function openWire(options = {}) {
  const home = join(scratchFolder(), "home");
  const service = await testService({ home, ...options });
  const core = await openCore({ home });
  onTestFinished(() => core.close().then(service.close));
  const { agentId } = service;
  const signer = signerFromSeed(JSON.parse(readFileSync(service.agentKey, "utf8")).privateKey);

  async function send(path, body, apiKey = service.apiKey) {
    const response = await fetch(service.url + path, {
      method: body === undefined ? "GET" : "POST",
      headers: { authorization: `Bearer ${apiKey}` },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    return { status: response.status, body: await response.json() };
  }
  const call = async (path, body) => (await send(path, body)).body;
  const start = (intent) => call("/challenge/start", { agentId, ...PAYMENT, ...intent });
  const verify = ({ challenge }, fields) =>
    call("/challenge/verify", {
      agentId,
      challenge,
      signature: signer.sign(Buffer.from(challenge, "base64url")),
      ...fields,
    });
  return { ...service, home, core, signer, send, call, start, verify };
}
