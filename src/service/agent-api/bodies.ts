import { z } from "zod";
import { CALL_OUTCOMES } from "../../audit/events.js";
import { CONVERSATION_RISKS } from "../../content/untrusted/risk.js";
import { MAX_APPROVERS, MAX_GRANT, RISKS, VERDICTS } from "../../policy/types.js";
import type { JsonObject } from "../../verify/canonical.js";
import { INTENT_VERSION } from "../../verify/intent.js";
import { amounts, bill, shortfall } from "./budget-shapes.js";
import { MAX_NAME_LENGTHS } from "./name-lengths.js";

const WEEK_MS = 7 * 24 * 3_600_000;
const MAX_RECORDS_A_REQUEST = 1000;

/** Of what `JSON.parse` gives, only 1e999 and half a surrogate pair have no canonical form. */
function hasCanonicalForm(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value === "number") return Number.isFinite(value);
  if (Array.isArray(value)) return value.every(hasCanonicalForm);
  return Object.entries(value ?? {}).every(([key, item]) => key.isWellFormed() && hasCanonicalForm(item));
}

function isJsonObject(value: unknown): boolean {
  return typeof value === "object" && value !== null && !Array.isArray(value) && hasCanonicalForm(value);
}

const text = (max: number): z.ZodString =>
  z
    .string()
    .max(max)
    .refine((value) => value.isWellFormed(), "Bad Unicode");
const hash = z.string().regex(/^[\w-]{43}$/);
const requestId = z.string().regex(/^[\da-f]{32}$/);
const count = z
  .int()
  .min(0)
  .max(2 ** 31 - 2);
const callName = {
  thread: text(MAX_NAME_LENGTHS.thread),
  task: text(MAX_NAME_LENGTHS.task),
  tool: text(MAX_NAME_LENGTHS.tool),
};
// Not z.record, which would drop a key named __proto__ from what was signed.
const args = z.unknown().refine(isJsonObject, "Expected a JSON object") as z.ZodType<JsonObject>;
const lease = z.object({
  holder: z.string().regex(/^\P{C}{1,400}$/u),
  ms: z
    .int()
    .min(1)
    .max(2 ** 32),
});

const signed = {
  intent: z.strictObject({
    version: z.literal(INTENT_VERSION),
    agent: text(128),
    ...callName,
    args,
    policy: hash,
    nonce: hash,
    expiresAt: z.iso.datetime(),
  }),
  signature: z.string().max(100),
  charges: z
    .array(
      z.object({
        counter: text(1024),
        amount: z.number().min(0),
        max: z.number().min(0),
        perThread: z.boolean(),
        windowMs: z.int().min(1).optional(),
        label: text(1024),
      }),
    )
    .max(100),
  recipients: z.array(z.string()).max(20_000),
  source: text(256).optional(),
  inputHash: hash,
  approvers: z.array(text(256)).min(1).max(MAX_APPROVERS).optional(),
  grant: z
    .object({
      risk: z.enum(RISKS),
      calls: z.int().min(1).max(MAX_GRANT.calls),
      minutes: z.int().min(1).max(MAX_GRANT.minutes),
      paths: z.array(text(1024)).min(1).max(100).optional(),
      folders: z.array(text(8192)).min(1).max(512).optional(),
    })
    .optional(),
};

const record = z.object({
  ...callName,
  argsHash: hash.optional(),
  policy: hash.optional(),
  verdict: z.enum(VERDICTS),
  reason: text(64),
  outcome: z.enum(CALL_OUTCOMES),
  challenge: hash.optional(),
  resultHash: hash.optional(),
  runner: text(64).optional(),
  repair: z.object({ rules: z.array(text(64)).max(16), confidence: z.number().min(0).max(1) }).optional(),
  kept: z
    .object({
      args,
      inexact: z.array(text(8192)).max(100).optional(),
      verdict: z.enum(VERDICTS),
      kind: z.enum(["closure", "module", "command"]).optional(),
      risk: z.enum(RISKS).optional(),
      roles: z.record(text(1024), z.enum(["paths", "urls", "command"])).optional(),
    })
    .optional(),
  observed: z.object({ verdict: z.enum(VERDICTS), reason: text(64) }).optional(),
  ms: z.number(),
});

const finding = z.object({
  id: text(1024),
  severity: z.enum(["low", "medium", "high"]),
  message: text(8192),
  evidenceHash: hash,
  provenance: text(256),
});
const memories = z.array(hash).max(1000);
const step = { id: text(8192), thread: callName.thread, run: text(64).optional() };

export const BODIES = {
  challenge: z.object({ ...callName, lifetimeMs: z.int().min(1).max(WEEK_MS) }),
  ask: z.object({
    ...signed,
    id: requestId,
    why: text(10_000),
    origins: z
      .array(z.object({ argument: text(1024), value: text(4096), trusted: z.boolean(), account: text(1024) }))
      .max(100)
      .optional(),
    quorum: z.int().min(1).max(MAX_APPROVERS).default(1),
  }),
  verify: z.object({ ...signed, lease, answers: count, sideEffect: z.boolean(), quorum: count }),
  reenter: z.object({
    ...callName,
    seen: z.object({
      attempt: count,
      state: z.enum(["running", "paused", "unknown"]),
      argsHash: hash,
      signedBy: z.enum(["agent", "passkey"]),
    }),
    lease,
  }),
  finish: z.object({
    ...callName,
    attempt: count,
    state: z.enum(["paused", "done", "failed", "unknown"]),
    result: z
      .string()
      .refine((value) => !value.includes("\0"), "Expected JSON text")
      .nullable(),
    sideEffect: z.boolean(),
    record,
  }),
  mark: z.object({
    thread: callName.thread,
    source: text(256),
    cleanTurns: z.array(hash).max(1000),
    findings: z.array(finding).max(100),
    risk: z.enum(CONVERSATION_RISKS).optional(),
  }),
  memory: z.object({ thread: callName.thread, read: memories, written: memories, exposed: z.boolean() }),
  reserve: z.object({
    ...step,
    limits: z.object({ run: amounts.optional(), thread: amounts.optional() }),
    fixed: amounts,
    output: z.object({ each: amounts, most: count }).optional(),
    canWait: z.boolean().optional(),
  }),
  settle: z.object({
    settlements: z
      .array(z.object({ ...step, spent: amounts, bill: bill.optional(), stop: shortfall.optional() }))
      .max(MAX_RECORDS_A_REQUEST),
  }),
  bills: z.object({ thread: callName.thread }),
  records: z.object({ records: z.array(record).max(MAX_RECORDS_A_REQUEST) }),
  reject: z.object({ id: requestId, by: text(64) }),
  answers: z.object({ id: requestId, answers: count }),
  wait: z.object({ id: requestId }),
  trace: z.object({ thread: callName.thread }),
  pending: z.object({}),
};
