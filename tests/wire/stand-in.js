// A server that speaks only FortSignal's protocol, for one agent. It shares no code with callseal's service.
import { createHash, generateKeyPairSync, randomBytes, randomUUID, sign, verify } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../support/scratch.js";

const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");

export function colonHash(nonce, { action, amount = 0, recipient, source = "", metadata }) {
  const joined = `${nonce}:${action}:${amount}:${recipient}:${source}:${metadata ? JSON.stringify(metadata) : ""}`;
  return createHash("sha256").update(joined).digest("base64url");
}

/** `lies` may change the `intent`, `header`, `claims` or `key` of an artifact, or replace the reply at a path. */
export async function standIn(lies = {}) {
  const [own, agent] = [generateKeyPairSync("ed25519"), generateKeyPairSync("ed25519")];
  const { d, x } = agent.privateKey.export({ format: "jwk" });
  const agentKey = join(scratchFolder(), "key.json");
  writeFileSync(agentKey, JSON.stringify({ agentId: "buyer", privateKey: d, publicKey: x }));
  const [open, started, consumed] = [new Map(), [], []];

  function artifactFor(asked) {
    const intent = { ...asked, ...lies.intent };
    const [iat, intentNonce] = [Math.floor(Date.now() / 1000), randomUUID()];
    const { action, recipient, amount, source } = intent;
    const fs = {
      v: 1,
      verifiedBy: "agent",
      intentNonce,
      paramsHash: colonHash(intentNonce, intent),
      action,
      recipient,
      amount,
      source,
    };
    const claims = {
      iss: "stand-in",
      sub: "tenant",
      jti: randomUUID(),
      iat,
      nbf: iat,
      exp: iat + 300,
      act: { typ: "agent", id: intent.agentId },
      fs,
    };
    const header = { alg: "EdDSA", typ: "fs-artifact+jwt", kid: "one", ...lies.header };
    const signed = `${encode(header)}.${encode({ ...claims, ...lies.claims?.(iat) })}`;
    return `${signed}.${sign(null, Buffer.from(signed), lies.key ?? own.privateKey).toString("base64url")}`;
  }

  const routes = {
    "/.well-known/fs-keys.json": () => [
      200,
      { keys: [{ kid: "one", ...own.publicKey.export({ format: "jwk" }) }] },
    ],
    "/agent/delegation/buyer/status": () => [200, { status: "ACTIVE" }],
    "/challenge/start": (intent) => {
      const challenge = randomBytes(32).toString("base64url");
      open.set(challenge, intent);
      started.push(intent);
      return [200, { challenge, agentId: intent.agentId, delegationId: "del_1", expiresIn: 60 }];
    },
    "/challenge/verify": ({ challenge, signature }) => {
      const intent = open.get(challenge);
      if (!open.delete(challenge)) return [200, { decision: "deny", reason: "invalid_challenge" }];
      if (
        !verify(
          null,
          Buffer.from(challenge, "base64url"),
          agent.publicKey,
          Buffer.from(signature, "base64url"),
        )
      ) {
        return [200, { decision: "deny", reason: "verification_failed" }];
      }
      return [200, { decision: "allow", signalId: randomUUID(), artifact: artifactFor(intent) }];
    },
    "/artifact/consume": ({ artifact }) => {
      if (consumed.includes(artifact)) return [409, { reason: "already_consumed" }];
      consumed.push(artifact);
      return [200, { consumed: true }];
    },
  };
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "{}");
    const [status, reply] = lies[request.url]?.(body) ?? routes[request.url](body);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(reply));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const url = `http://127.0.0.1:${server.address().port}`;
  return { service: { url, apiKey: "key", agentKey, deadlineMs: 5000 }, started, consumed, stop };
}
