// The `Authority` of an agent whose service is elsewhere. An "allow" counts only with a receipt that verifies.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { verifyEd25519 } from "#crypto";
import { CallsealError, serviceStatusOf } from "../../errors.js";
import { Lazy } from "../../lazy.js";
import { InFlight } from "../../service/in-flight.js";
import { ledgerIdOf } from "../../service/ledger/ledger-id.js";
import * as shapes from "../../service/shapes.js";
import type { Signer } from "../../store/key-file.js";
import { hasQuorum } from "../../verify/grant.js";
import { challengeOf } from "../../verify/intent.js";
import { receiptPayload, verifyApprovals } from "../../verify/receipt.js";
import type { Authority } from "../authority.js";
import { batchOf } from "../batch.js";
import {
  type BodyOf,
  methodsOver,
  type Name,
  OPERATIONS,
  type Operation,
  type ReplyOf,
  reentryPayload,
  type Send,
} from "../operations.js";
import { AGENT_HEADER, agentToken, TOKEN_LIFETIME_MS } from "../token.js";
import { batching, type Post } from "./batching.js";
import { badReply, type ServiceHttp, wasRefused } from "./http.js";
import { Outbox } from "./outbox.js";
import type { ResolvedService } from "./settings.js";

/** Keeps a call from waking in a tight loop, should a proxy refuse its wait and let the rest through. */
const WAKE_DELAY_MS = 250;
const SITE = z.object({ url: z.url({ protocol: /^https?$/ }) });

export const PUBLISHED_KEYS = z.object({
  keys: z.array(z.looseObject({ x: z.string() })).min(1),
  callseal: z.object({ api: z.literal(1), database: z.string().optional() }).optional(),
});

/** An agent's link to a service that has answered once. */
export interface Connection {
  http: ServiceHttp;
  settings: ResolvedService;
  agentId: string;
  signer: Signer;
  /** The Ed25519 keys that the service signs with, as base64url. */
  serviceKeys: [string, ...string[]];
}

type Check<Body, Reply> = (body: Body, reply: Reply, connection: Connection) => void | Promise<void>;

/** What a reply must prove, beyond its shape, before the gate sees it. */
const CHECKS: { [Of in Name]?: Check<BodyOf<Of>, ReplyOf<Of>> } = {
  // The agent signs a recorded intent again to claim it, so that intent must be this very call's.
  challenge({ thread, task, tool }, { request }, { agentId }) {
    if (!request) return;
    const { intent } = request;
    if (
      intent.agent !== agentId ||
      intent.thread !== thread ||
      intent.task !== task ||
      intent.tool !== tool
    ) {
      throw badReply("its request is for another call");
    }
  },
  async verify(
    { intent, signature, quorum, approvers, also, grant, needsConfirmation },
    reply,
    { serviceKeys: [serviceKey], signer },
  ) {
    if (reply.status !== "claimed") return;
    const { receipt, passkeys = [] } = reply;
    if (receipt.challenge !== challengeOf(intent) || receipt.agentSignature !== signature) {
      throw badReply("its receipt is for another call");
    }
    if (!verifyEd25519(serviceKey, receiptPayload(receipt), receipt.signature)) {
      throw badReply("its receipt is not signed by the service's key");
    }
    if (!hasQuorum(receipt.approvals, { quorum, approvers, also })) {
      throw badReply("its receipt lacks a person's signature");
    }
    if (needsConfirmation && !receipt.confirmation && receipt.approvals.length === 0)
      throw badReply("its receipt lacks the user's confirmation");
    if (receipt.grant && !grant) throw badReply("its receipt rests on a grant, which this call may not use");
    await verifyApprovals({ ...receipt, intent, agentKey: signer.publicKey }, passkeys);
  },
  reenter(body, { won, signature }, { agentId, serviceKeys: [serviceKey] }) {
    if (won && !(signature && verifyEd25519(serviceKey, reentryPayload(agentId, body), signature))) {
      throw badReply("its leave to run the call again is not signed by the service's key");
    }
  },
};

export function remoteAuthority(connection: Connection, database: string): Authority {
  const { http, settings, agentId, signer, serviceKeys } = connection;
  let token = { text: "", madeAt: 0 };

  function poster(operation: Operation): Post {
    const [path, schema, { patienceMs }] = [`/v1/${operation.path}`, operation.reply(shapes), operation];
    return (body, how) => {
      if (Math.abs(Date.now() - token.madeAt) > TOKEN_LIFETIME_MS / 10) {
        token = { text: agentToken(agentId, signer, serviceKeys[0]), madeAt: Date.now() };
      }
      const headers = { [AGENT_HEADER]: token.text };
      return http.expect(schema, { path, body: body as object, headers, patienceMs, ...how });
    };
  }

  function sender(operation: Operation, name: Name): Send<unknown, unknown> {
    const alone = poster(operation);
    const post = operation.batches ? batching(alone, poster(batchOf(operation)), settings.deadlineMs) : alone;
    const check = CHECKS[name] as Check<unknown, unknown> | undefined;
    return async (body, signal) => {
      const reply = await post(body, { signal });
      await check?.(body, reply, connection);
      return reply;
    };
  }

  const service = methodsOver(sender);
  const outbox = new Outbox(sender(OPERATIONS.record, "record"));
  const site = new Lazy(() => http.expect(SITE, { path: "/v1/site" }));
  const inFlight = new InFlight();

  return {
    ...service,
    agentId,
    ledgerId: ledgerIdOf(database, agentId),
    signer,
    async challenge(call, lifetimeMs, start) {
      // No call goes on while the records of earlier ones cannot be delivered.
      if (outbox.failing) await outbox.flush();
      return service.challenge(call, lifetimeMs, start);
    },
    ask: (asking) => service.ask({ ...asking, source: settings.source }),
    preview: (call) => service.preview({ ...call, source: settings.source }),
    verify: (claiming) => service.verify({ ...claiming, source: settings.source }),
    async record(record) {
      const delivered = outbox.add(record);
      // A refused or signed call may have just waited out one deadline. Its answer does not wait out another.
      const hasWaited = http.isDown && (record.outcome === "refused" || record.challenge !== undefined);
      if (!hasWaited) await delivered;
    },
    lookUp: (request) =>
      service.lookUp(request).catch((error: unknown) => {
        const isUnknown = serviceStatusOf(error) === 404;
        throw isUnknown ? new CallsealError("not_found", "There is no such request.") : error;
      }),
    // Once the service refuses this agent, or has lost the request, no answer can come. The gate decides the rest.
    settled: (id, signal) =>
      service.settled(id, signal).catch(async (error: unknown) => {
        if (!wasRefused(error)) throw error;
        const pending = await service.pending().catch(() => []);
        if (pending.some((request) => request.id === id)) throw error;
        await sleep(WAKE_DELAY_MS, undefined, { signal });
      }),
    trace: (thread) => outbox.flush().then(() => service.trace(thread)),
    linkTo: async (id) => `${new URL((await site.get()).url).href.replace(/\/$/, "")}/approve/${id}`,
    // What cannot be delivered stays, for the next call or the last close.
    flush: () => outbox.flush().catch(() => {}),
    whileOpen: (work) => inFlight.run(work),
    async close() {
      await inFlight.close();
      await outbox.close();
      await http.close();
    },
  };
}
