// The `Authority` of an agent whose service is elsewhere. An "allow" counts only with a receipt that verifies.
import type { z } from "zod";
import { verifyEd25519 } from "#crypto";
import { Lazy } from "../../lazy.js";
import { reentryPayload } from "../../service/agent-api/reentry.js";
import { AGENT_HEADER, agentToken, TOKEN_LIFETIME_MS } from "../../service/agent-api/token.js";
import type { Authority, CallName, CallStatus, Claimed, Claiming } from "../../service/authority.js";
import { InFlight } from "../../service/in-flight.js";
import { ledgerIdOf } from "../../service/ledger/ledger-id.js";
import type { Signer } from "../../store/key-file.js";
import { hasQuorum } from "../../verify/grant.js";
import { challengeOf } from "../../verify/intent.js";
import type { Passkey } from "../../verify/passkey.js";
import { receiptPayload, verifyApprovals } from "../../verify/receipt.js";
import { badReply, type Exchange, type ServiceHttp } from "./http.js";
import { Outbox } from "./outbox.js";
import { REPLIES, SITE } from "./replies.js";
import type { ResolvedService } from "./settings.js";

const LONG_POLL_MS = 25_000;
/** The service reads its whole log before it signs its first trace. */
const TRACE_PATIENCE_MS = 240_000;

/** An agent's link to a service that has answered once. */
export interface Connection {
  http: ServiceHttp;
  settings: ResolvedService;
  agentId: string;
  signer: Signer;
  /** The Ed25519 keys that the service signs with, as base64url. */
  serviceKeys: [string, ...string[]];
}

async function checkReceipt(
  { receipt, passkeys }: Claimed & { passkeys: Passkey[] },
  { intent, signature, quorum, approvers, grant }: Claiming,
  serviceKey: string,
): Promise<void> {
  if (receipt.challenge !== challengeOf(intent) || receipt.agentSignature !== signature) {
    throw badReply("its receipt is for another call");
  }
  if (!verifyEd25519(serviceKey, receiptPayload(receipt), receipt.signature)) {
    throw badReply("its receipt is not signed by the service's key");
  }
  if (!hasQuorum(receipt.approvals, { quorum, approvers })) {
    throw badReply("its receipt lacks a person's signature");
  }
  if (receipt.grant && !grant) throw badReply("its receipt rests on a grant, which this call may not use");
  await verifyApprovals({ ...receipt, intent }, passkeys);
}

/** The agent signs a recorded intent again to claim it, so that intent must be this very call's. */
function checkStatus({ request }: CallStatus, agentId: string, { thread, task, tool }: CallName): void {
  const intent = request?.intent;
  if (
    intent &&
    (intent.agent !== agentId || intent.thread !== thread || intent.task !== task || intent.tool !== tool)
  ) {
    throw badReply("its request is for another call");
  }
}

export function remoteAuthority(
  { http, settings: { source }, agentId, signer, serviceKeys }: Connection,
  database: string,
): Authority {
  const [serviceKey] = serviceKeys;
  let token = { text: "", madeAt: 0 };

  function post<Name extends keyof typeof REPLIES>(
    name: Name,
    body: object,
    more?: Pick<Exchange, "patienceMs" | "signal">,
  ): Promise<z.infer<(typeof REPLIES)[Name]>> {
    if (Math.abs(Date.now() - token.madeAt) > TOKEN_LIFETIME_MS / 10) {
      token = { text: agentToken(agentId, signer, serviceKey), madeAt: Date.now() };
    }
    const headers = { [AGENT_HEADER]: token.text };
    return http.expect(REPLIES[name] as z.ZodType, { path: `/v1/${name}`, body, headers, ...more }) as never;
  }

  const outbox = new Outbox((records) => post("records", { records }));
  const site = new Lazy(() => http.expect(SITE, { path: "/v1/site" }));
  const inFlight = new InFlight();

  return {
    agentId,
    ledgerId: ledgerIdOf(database, agentId),
    signer,
    async challenge({ thread, task, tool }, lifetimeMs) {
      // No call goes on while the records of earlier ones cannot be delivered.
      if (outbox.failing) await outbox.flush();
      const status = await post("challenge", { thread, task, tool, lifetimeMs });
      checkStatus(status, agentId, { thread, task, tool });
      return status;
    },
    ask: (asking) => post("ask", { ...asking, source }),
    async verify(claiming) {
      const reply = await post("verify", { ...claiming, source });
      if (reply.status === "claimed") await checkReceipt(reply, claiming, serviceKey);
      return reply;
    },
    async reenter({ thread, task, tool }, seen, lease) {
      const reply = await post("reenter", { thread, task, tool, seen, lease });
      const payload = reentryPayload(agentId, { thread, task, tool }, seen, lease);
      if (reply.won && !verifyEd25519(serviceKey, payload, reply.signature)) {
        throw badReply("its leave to run the call again is not signed by the service's key");
      }
      return reply.won;
    },
    finish: async (finish, record) => void (await post("finish", { ...finish, record })),
    mark: (marking) => post("mark", marking),
    useMemory: async (use) => (await post("memory", use)).untrusted,
    reserve: (reservation) => post("reserve", reservation),
    settle: async (settlements) => void (await post("settle", { settlements })),
    bills: async (thread) => (await post("bills", { thread })).bills,
    record: (record) => outbox.add(record),
    noteAnswers: async (id, answers) => void (await post("answers", { id, answers })),
    reject: async (id, by) => void (await post("reject", { id, by })),
    async settled(id, signal) {
      while (!(await post("wait", { id }, { patienceMs: LONG_POLL_MS, signal })).settled);
    },
    pending: async () => (await post("pending", {})).requests,
    async trace(thread) {
      // A delivery that was just ending may have missed the newest record.
      await outbox.flush().then(() => outbox.flush());
      return post("trace", { thread }, { patienceMs: TRACE_PATIENCE_MS });
    },
    linkTo: async (id) => `${new URL((await site.get()).url).href.replace(/\/$/, "")}/approve/${id}`,
    whileOpen: (work) => inFlight.run(work),
    async close() {
      await inFlight.close();
      await outbox.flush().finally(() => http.close());
    },
  };
}
