// The shapes that the client accepts from a shared service. Anything else denies the call.

import { z } from "zod";
import { CONVERSATION_RISKS } from "../../content/untrusted/risk.js";
import { bill, shortfall } from "../../service/agent-api/budget-shapes.js";
import type { Denial } from "../../service/authority.js";
import type { JsonObject } from "../../verify/canonical.js";
import type { Grant } from "../../verify/grant.js";
import { INTENT_VERSION } from "../../verify/intent.js";
import type { PasskeyApproval } from "../../verify/passkey.js";
import { RECEIPT_VERSION } from "../../verify/receipt.js";
import { TRACE_VERSION, type Trace } from "../../verify/trace-format.js";

const isObject = (value: unknown): boolean => typeof value === "object" && value !== null;
const text = z.string();
const args = z.custom<JsonObject>(isObject);

const denied = z.object({
  status: z.literal("denied"),
  code: z.custom<Denial["code"]>((code) => typeof code === "string" && /^[a-z_]{1,64}$/.test(code)),
  message: text.max(2000),
});
const raced = z.object({ status: z.literal("raced") });

const request = z.object({
  id: text.regex(/^[\da-f]{32}$/),
  status: z.enum(["pending", "approved", "rejected", "expired"]),
  answers: z.int().min(0).optional(),
  intent: z.strictObject({
    version: z.literal(INTENT_VERSION),
    agent: text,
    thread: text,
    task: text,
    tool: text,
    args,
    policy: text,
    nonce: text,
    expiresAt: text,
  }),
  why: text,
  inputHash: text,
});

const claim = z.object({
  state: z.enum(["running", "paused", "done", "failed", "unknown"]),
  argsHash: text,
  parsed: z.object({ inputHash: text, args }).optional(),
  challenge: text,
  signedBy: z.enum(["agent", "passkey"]),
  answers: z.int(),
  attempt: z.int(),
  holder: text,
  overdue: z.boolean(),
  claimedAt: z.int(),
  result: text.nullable(),
});

const claimed = z.object({
  status: z.literal("claimed"),
  receipt: z.object({
    version: z.literal(RECEIPT_VERSION),
    challenge: text,
    agentKey: text,
    agentSignature: text,
    approvals: z.array(z.custom<PasskeyApproval>((approval) => isObject(Object(approval).assertion))),
    grant: z.object({ document: z.custom<Grant>(isObject), use: z.int() }).optional(),
    verifiedAt: text,
    signature: text,
  }),
  passkeys: z.array(z.object({ id: text, person: text, publicKey: text })).default([]),
});

const mark = z.object({
  sources: z.array(text.min(1)).min(1),
  cleanTurns: z.array(text),
  risk: z.enum(CONVERSATION_RISKS),
});

export const REPLIES = {
  challenge: z.object({
    nonce: text,
    expiresAt: text,
    effects: z.int(),
    denial: denied.optional(),
    needsPerson: z.boolean().optional(),
    hasGrant: z.boolean().optional(),
    mark: mark.optional(),
    claim: claim.optional(),
    request: request.optional(),
  }),
  ask: z.discriminatedUnion("status", [z.object({ status: z.literal("asked") }), denied, raced]),
  verify: z.discriminatedUnion("status", [claimed, denied, raced]),
  reenter: z.discriminatedUnion("won", [
    z.object({ won: z.literal(false) }),
    z.object({ won: z.literal(true), signature: text }),
  ]),
  finish: z.object({}),
  mark,
  memory: z.object({ untrusted: z.boolean() }),
  reserve: z.union([
    z.object({ output: z.int().min(0), shortfall: shortfall.optional() }),
    z.object({ shortfall }),
  ]),
  settle: z.object({}),
  bills: z.object({ bills: z.array(bill) }),
  records: z.object({}),
  reject: z.object({}),
  answers: z.object({}),
  wait: z.object({ settled: z.boolean() }),
  trace: z.custom<Trace>((trace) => Object(trace).callseal?.version === TRACE_VERSION),
  pending: z.object({ requests: z.array(request) }),
};

export const SITE = z.object({ url: z.url({ protocol: /^https?$/ }) });

export const PUBLISHED_KEYS = z.object({
  keys: z.array(z.looseObject({ x: text })).min(1),
  callseal: z.object({ api: z.literal(1), database: text.optional() }).optional(),
});
