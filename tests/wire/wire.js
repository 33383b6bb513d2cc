import { readFileSync } from "node:fs";
import { createService } from "callseal/service";
import { testService } from "callseal/testing";
import { onTestFinished } from "vitest";
import { openCore, signerFromSeed } from "../../dist/internals/service.js";

export const PAYMENT = { action: "pay", recipient: "alice", amount: 5 };

/** Two replicas of a real service, a plain client that takes them in turn, and a handle on their store. */
export async function openWire(store, options = {}) {
  const service = await testService({ ...store, ...options });
  const core = await openCore(store);
  const replica = createService({ ...store, url: service.url, appOrigins: options.appOrigins });
  onTestFinished(() => core.close().then(replica.close).then(service.close));
  let sent = 0;
  const { agentId } = service;
  const signer = signerFromSeed(JSON.parse(readFileSync(service.agentKey, "utf8")).privateKey);

  async function send(path, body, apiKey = service.apiKey) {
    const request = new Request(service.url + path, {
      method: body === undefined ? "GET" : "POST",
      headers: { authorization: `Bearer ${apiKey}` },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const response = await (sent++ % 2 ? replica.fetch(request) : fetch(request));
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
  return { ...service, core, signer, send, call, start, verify };
}
