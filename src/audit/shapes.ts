// A call's audit record, as a shared service takes it. The embedded service uses only the types.
import { z } from "zod";
import { RISKS, VERDICTS } from "../policy/types.js";
import type { JsonObject } from "../verify/canonical.js";

/** The longest names of a call that a shared service takes. */
export const MAX_NAME_LENGTHS = { thread: 4096, task: 256, tool: 256 } as const;

const MAX_SENTENCE_LENGTH = 2000;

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

export const text = (max: number): z.ZodString =>
  z
    .string()
    .max(max)
    .refine((value) => value.isWellFormed(), "Bad Unicode");
export const userId = text(256);
export const hash = z.string().regex(/^[\w-]{43}$/);
// Not z.record, which would drop a key named __proto__ from what was signed.
export const args = z.unknown().refine(isJsonObject, "Expected a JSON object") as z.ZodType<JsonObject>;

/** Names one call. It does not change across resumes, replays and processes. */
export const callName = z.object({
  thread: text(MAX_NAME_LENGTHS.thread),
  task: text(MAX_NAME_LENGTHS.task),
  tool: text(MAX_NAME_LENGTHS.tool),
});

/** How one pass through the gate ended. */
export const callRecord = callName.extend({
  /** Unique to the pass. It pairs the record with its start, and with a copy that was delivered twice. */
  pass: text(64).optional(),
  /** Whom the run was for. */
  user: userId.optional(),
  argsHash: hash.optional(),
  policy: hash.optional(),
  verdict: z.enum(VERDICTS),
  /** The policy's reason for its verdict, or the code of the refusal. */
  reason: text(64),
  outcome: z.enum(["ran", "failed", "cached", "replayed", "refused", "unknown", "paused"]),
  /** The challenge of the call's receipt, when it was signed. */
  challenge: hash.optional(),
  resultHash: hash.optional(),
  runner: text(64).optional(),
  /** Why rules or `user` gave no answer: a missing key, a throw or a timeout. */
  causes: z.array(text(500)).max(20).optional(),
  /** What was done to make the call readable. No value was changed. */
  repair: z.object({ rules: z.array(text(64)).max(16), confidence: z.number().min(0).max(1) }).optional(),
  /** The policy's sentence for the call, filled from the arguments in `kept`. */
  summary: text(MAX_SENTENCE_LENGTH).optional(),
  /** Which rule, limit or budget refused it, as the model was told. */
  message: text(MAX_SENTENCE_LENGTH).optional(),
  /** The masked arguments of a call that was refused before the policy judged it, and so has no `kept`. */
  args: args.optional(),
  /** A `LoggedCall`. */
  kept: z
    .object({
      args,
      inexact: z.array(text(8192)).max(100).optional(),
      verdict: z.enum(VERDICTS),
      kind: z.enum(["closure", "module", "command"]).optional(),
      risk: z.enum(RISKS).optional(),
      roles: z.record(text(1024), z.enum(["paths", "urls", "command", "destinations"])).optional(),
    })
    .optional(),
  /** A `Flow`. Only observe mode logs one. */
  flow: z
    .object({
      values: z
        .array(
          z.object({
            argument: text(256),
            given: z.enum(["self", "name", "word", "choice"]).optional(),
            from: z.array(z.number()).max(50),
          }),
        )
        .max(100),
      sources: z.array(z.object({ tool: text(256), field: text(512), id: text(128) })).max(50),
      hasUser: z.boolean(),
      destinations: z.array(text(256)).max(100),
      freeText: z.array(text(128)).max(200).optional(),
    })
    .optional(),
  /** What would have stopped the call, had the seal not been in observe mode. */
  observed: z.object({ verdict: z.enum(VERDICTS), reason: text(64) }).optional(),
  ms: z.number(),
});

/** What is known of an unsigned call before it runs. */
export const callStart = callRecord
  .pick({ argsHash: true, policy: true, verdict: true, reason: true })
  .extend({ pass: text(64) });
