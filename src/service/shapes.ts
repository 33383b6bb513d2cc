// The values that an agent and the service exchange. Each is written once, and its type is inferred.
// Only the two ends of HTTP load this file: everything else imports its types.
import { z } from "zod";
import { args, callName, hash, text, userId } from "../audit/shapes.js";
import { CONVERSATION_RISKS } from "../content/untrusted/risk.js";
import { BUDGET_KINDS } from "../policy/budget.js";
import { MAX_APPROVERS, MAX_GRANT, RISKS } from "../policy/types.js";
import type { Grant } from "../verify/grant.js";
import { hasKnownVersion, INTENT_VERSION, USER_INTENT_VERSION } from "../verify/intent.js";
import type { PasskeyApproval } from "../verify/passkey.js";
import { RECEIPT_VERSION } from "../verify/receipt.js";
import { TRACE_VERSION, type Trace } from "../verify/trace-format.js";
import type { Breach } from "./team/service-policy.js";

export { callName, callRecord, callStart } from "../audit/shapes.js";
export { text, userId, z };

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;
/** An object that is passed on as it came, because a signature covers all of it. */
const whole = <Value>(check: (value: Partial<Value>) => boolean = () => true): z.ZodType<Value> =>
  z.unknown().refine((value) => isObject(value) && check(value)) as z.ZodType<Value>;
const figure = z.number().min(0);
const signedBy = z.enum(["agent", "confirm", "passkey"]);
const risk = z.enum(CONVERSATION_RISKS);
const { thread } = callName.shape;

export const requestId = z.string().regex(/^[\da-f]{32}$/);
export const count = z
  .int()
  .min(0)
  .max(2 ** 31 - 2);
export const inThread = z.object({ thread });
export const nothing = z.object({});
export const trace = whole<Trace>((value) => value.callseal?.version === TRACE_VERSION);

// What a thread has seen

const seenVersion = z.int().min(0);
const recordName = z.object({ kind: z.string().regex(/^\w{0,64}$/), key: z.string().max(1000) });
const json = z.string().refine((value) => !value.includes("\0"), "Expected JSON text");

const seenChanges = z.object({
  /** The attempt that makes them. */
  by: hash,
  /** Ends the doubts that it raised before. */
  restore: z.boolean().optional(),
  /** Hides a record, or with no key a whole kind, until it is restored or put again. */
  doubt: z
    .array(recordName.partial({ key: true }))
    .max(1000)
    .optional(),
  put: z
    .array(recordName.extend({ value: json.max(1_000_000) }))
    .max(2000)
    .optional(),
  /** The version when a read began. It replaces nothing that has changed since. */
  readAt: seenVersion.optional(),
});
export type SeenChanges = z.infer<typeof seenChanges>;

export const seenQuery = inThread.extend({
  user: userId.optional(),
  since: seenVersion,
  changes: seenChanges.optional(),
});

export const seenNews = z.object({
  version: seenVersion,
  /** Entries from before this version are gone. */
  oldest: seenVersion,
  entries: z.array(recordName.extend({ version: seenVersion, value: z.string().nullable() })),
});
export type SeenNews = z.infer<typeof seenNews>;

const recordsRead = z.array(recordName.extend({ hash })).max(10_000);

// Signing a call

const intent = z
  .strictObject({
    version: z.enum([INTENT_VERSION, USER_INTENT_VERSION]),
    agent: text(128),
    user: userId.optional(),
    ...callName.shape,
    args,
    policy: hash,
    nonce: hash,
    expiresAt: z.iso.datetime(),
  })
  .refine(hasKnownVersion, `An intent has a user exactly when its version is ${USER_INTENT_VERSION}`);

const charge = z.object({
  counter: text(1024),
  amount: figure,
  max: figure,
  perThread: z.boolean(),
  perUser: z.boolean().optional(),
  windowMs: z.int().min(1).optional(),
  label: text(1024),
});

const signedIntent = z.object({
  intent,
  signature: z.string().max(100),
  charges: z.array(charge).max(100).readonly(),
  /** Where the call reaches, for a delegation's `allowedRecipients`. */
  recipients: z.array(z.string()).max(20_000).readonly(),
  source: text(256).optional(),
  /** Present only when this call may use a grant, or lead to one. */
  grant: z
    .object({
      risk: z.enum(RISKS),
      calls: z.int().min(1).max(MAX_GRANT.calls),
      minutes: z.int().min(1).max(MAX_GRANT.minutes),
      paths: z.array(text(1024)).min(1).max(100).readonly().optional(),
      folders: z.array(text(8192)).min(1).max(512).readonly().optional(),
      ownResults: z.literal(true).optional(),
    })
    .optional(),
});
export type SignedIntent = z.infer<typeof signedIntent>;

const approvers = z.array(text(256)).min(1).max(MAX_APPROVERS).readonly().optional();
const also = z
  .array(z.object({ quorum: z.int().min(1).max(MAX_APPROVERS), approvers }))
  .max(200)
  .readonly()
  .optional();
const origin = z.object({
  argument: text(1024),
  value: text(4096),
  trusted: z.boolean(),
  account: text(1024),
});

const checkpointId = z.string().regex(/^\P{C}{1,256}$/u);

export const withdrawal = inThread.extend({
  checkpoint: checkpointId,
  /** Requests from before that checkpoint, those at it too, or only earlier ones for the same call as another. */
  which: z.union([z.enum(["earlier", "all"]), z.object({ repeatedBy: requestId })]),
});
export type Withdrawal = z.infer<typeof withdrawal>;

export const confirmation = z.object({ user: userId.optional(), signature: z.string().max(100) });
export const reason = text(2000);
const argumentNames = z.array(text(256)).max(100).readonly();

/** What a person changed in a call's arguments. */
export const changes = z.object({
  set: args,
  unset: argumentNames.optional(),
  /** Names the resume values whose edits have been taken, since LangGraph replays them. */
  resumed: hash.optional(),
});
export type Changes = z.infer<typeof changes>;

export const asking = signedIntent.extend({
  /** Chosen by the agent, so that asking again after a lost reply makes no second request. */
  id: requestId,
  why: text(10_000),
  summary: text(4_000_000).optional(),
  /** The id of the checkpoint at which its graph pauses. */
  pausedAt: checkpointId.optional(),
  origins: z.array(origin).max(100).optional(),
  files: z
    .array(z.object({ argument: text(256), bytes: z.int().min(0).optional() }))
    .max(100)
    .optional(),
  inputHash: hash,
  /** Default `passkey`. Only an edited call is recorded when the agent's key is enough. */
  needs: signedBy.optional(),
  editable: argumentNames.optional(),
  /** The edited request whose place it takes, with the hash of that edit, and all that has changed in the call. */
  replaces: z.object({ id: requestId, edit: hash, changes }).optional(),
  quorum: z.int().min(1).max(MAX_APPROVERS).default(1),
  approvers,
  also,
});
export type Asking = z.infer<typeof asking>;

export const lease = z.object({
  /** Unique to one attempt, so that the service can tell a retry from a rival. */
  holder: z.string().regex(/^\P{C}{1,400}$/u),
  ms: z
    .int()
    .min(1)
    .max(2 ** 32),
});
export type Lease = z.infer<typeof lease>;

export const claiming = signedIntent.extend({
  lease,
  answers: count,
  inputHash: hash,
  sideEffect: z.boolean(),
  /** 0 says that no passkey is needed. */
  quorum: count,
  needsConfirmation: z.boolean().optional(),
  approvers,
  also,
  /** The call is `raced` unless the thread's records are still at `version`. `changes` commit with its claim. */
  seen: z
    .object({ user: userId.optional(), version: seenVersion.optional(), changes: seenChanges.optional() })
    .optional(),
  /** The records that its rules read, for its receipt. */
  records: recordsRead.optional(),
});
export type Claiming = z.infer<typeof claiming>;

export const claimed = z.object({
  status: z.literal("claimed"),
  receipt: z.object({
    version: z.literal(RECEIPT_VERSION),
    challenge: z.string(),
    agentKey: z.string(),
    agentSignature: z.string(),
    approvals: z.array(whole<PasskeyApproval>(({ assertion }) => isObject(assertion))),
    confirmation: confirmation.optional(),
    grant: z.object({ document: whole<Grant>(), use: z.int() }).optional(),
    records: recordsRead.optional(),
    verifiedAt: z.string(),
    signature: z.string(),
  }),
  /** The keys of the people who signed. */
  passkeys: z.array(z.object({ id: z.string(), person: z.string(), publicKey: z.string() })).optional(),
});
export type Claimed = z.infer<typeof claimed>;

type DenialCode =
  | "limit_exceeded"
  | "approval_expired"
  | "verification_failed"
  | "delegation_invalid"
  | "biometric_required"
  | "service_denied"
  | "no_grant"
  | Breach["code"];

export const denial = z.object({
  status: z.literal("denied"),
  // A newer service may know more codes.
  code: z.string().regex(/^[a-z_]{1,64}$/) as z.ZodType<DenialCode>,
  message: z.string().max(2000),
});
export type Denial = z.infer<typeof denial>;

/** Another arrival of the same call got there first. Ask where the call stands again. */
export const raced = z.object({ status: z.literal("raced") });
export type Raced = z.infer<typeof raced>;

// Untrusted content

/** Says that a conversation holds untrusted content. */
export const mark = z.object({
  /** Where it came from, the first source first. */
  sources: z.array(z.string().min(1)).min(1),
  /** The model's messages that were written before any had come in. */
  cleanTurns: z.array(z.string()),
  risk,
});
export type Mark = z.infer<typeof mark>;

const finding = z.object({
  id: text(1024),
  severity: z.enum(["low", "medium", "high"]),
  message: text(8192),
  evidenceHash: hash,
  provenance: text(256),
});
const hashes = z.array(hash).max(1000);

export const marking = inThread.extend({
  source: text(256),
  /** Counts only if this is the conversation's first mark. */
  cleanTurns: hashes,
  findings: z.array(finding).max(100),
  /** The least risk, from a caller or a subagent. */
  risk: risk.optional(),
});
export type Marking = z.infer<typeof marking>;

/** Items of long-term memory, by the hashes of their names. */
export const memoryUse = inThread.extend({
  read: hashes,
  written: hashes,
  /** What is written is untrusted even if the thread has no mark yet. */
  exposed: z.boolean(),
});
export type MemoryUse = z.infer<typeof memoryUse>;

// The ledger

export type CallName = z.infer<typeof callName>;

const claimState = z.enum(["running", "paused", "done", "failed", "unknown"]);
export type ClaimState = z.infer<typeof claimState>;

/** A call's line in the ledger. */
const claim = z.object({
  state: claimState,
  /** The id of the user whom it belongs to. */
  user: z.string().optional(),
  argsHash: z.string(),
  /** What the tool's schema and policy made of the input. Kept only when that is not the input itself. */
  parsed: z.object({ inputHash: z.string(), args }).optional(),
  challenge: z.string(),
  signedBy,
  /** How many of the graph's resume values were answers to the gate, and so are not the tool's. */
  answers: z.int(),
  attempt: z.int(),
  holder: z.string(),
  /** True once a running claim has outlived its lease. */
  overdue: z.boolean(),
  claimedAt: z.int(),
  result: z.string().nullable(),
});
export type Claim = z.infer<typeof claim>;
export type Parsed = NonNullable<Claim["parsed"]>;

/** What the gate relied on when it decided to run a claimed call again. */
export const seenClaim = z.object({ attempt: count, state: claimState, argsHash: hash, signedBy });
export type SeenClaim = z.infer<typeof seenClaim>;

export const finish = callName.extend({
  attempt: count,
  state: claimState.exclude(["running"]),
  result: json.nullable(),
  sideEffect: z.boolean(),
});
export type Finish = z.infer<typeof finish>;

export const recordedRequest = z.object({
  id: requestId,
  status: z.enum(["pending", "approved", "rejected", "expired", "edited"]),
  /** A service that does not say means `passkey`. */
  needs: signedBy.default("passkey"),
  editable: argumentNames.optional(),
  /** Why it was rejected. */
  reason: reason.optional(),
  /** How its arguments differ from the model's. */
  changes: changes.optional(),
  /** A further change, which the gate has yet to judge. */
  edit: changes.optional(),
  intent,
  why: z.string(),
  summary: z.string().optional(),
  /** It was rejected because its thread moved on. */
  withdrawn: z.boolean().optional(),
  inputHash: z.string(),
  /** How many resume values its call took, once that was refused. */
  answers: count.optional(),
});
export type RecordedRequest = z.infer<typeof recordedRequest>;

/** Where a call stands, with a fresh nonce to sign it under. */
export const callStatus = z.object({
  nonce: z.string(),
  expiresAt: z.string(),
  /** Rises as each of this agent's side effects starts and ends. A cached read is good while it stays the same. */
  effects: z.int(),
  /** The agent may do nothing at all. */
  denial: denial.optional(),
  /** The agent's delegation wants a person for every signed call. */
  needsPerson: z.boolean().optional(),
  /** A grant for this tool is in force in this thread. It may not cover this call. */
  hasGrant: z.boolean().optional(),
  /** A side effect in this thread was given up on, and is still running. */
  hasOverrun: z.boolean().optional(),
  /** The version of what this user's thread has seen, if it has seen anything. */
  seenAt: seenVersion.optional(),
  mark: mark.optional(),
  claim: claim.optional(),
  request: recordedRequest.optional(),
});
export type CallStatus = z.infer<typeof callStatus>;

// Budgets

const amounts = z.partialRecord(z.enum(BUDGET_KINDS), figure);

const shortfall = z.object({
  scope: z.enum(["run", "thread"]),
  kind: z.enum(BUDGET_KINDS),
  limit: figure,
  spent: figure,
});
export type Shortfall = z.infer<typeof shortfall>;

const step = inThread.extend({
  /** Names the step, so that one that arrives again is charged once. */
  id: text(8192),
  /** Left out by a resume, which goes on with the thread's latest run. */
  run: text(64).optional(),
});

export const reservation = step.extend({
  limits: z.object({ run: amounts.optional(), thread: amounts.optional() }),
  /** The kinds that the step needs, and how much of each before any output. */
  fixed: amounts,
  output: z.object({ each: amounts, most: count }).optional(),
  /** Other steps are about to give back what they did not use: take all or nothing, and do not stop the run. */
  canWait: z.boolean().optional(),
});
export type Reservation = z.infer<typeof reservation>;

/** With both, the output was cut down to what that budget had left. */
export const reserved = z
  .object({ output: z.int().min(0).optional(), shortfall: shortfall.optional() })
  .refine((reply) => reply.output !== undefined || reply.shortfall !== undefined, { path: ["output"] });
export type Reserved = z.infer<typeof reserved>;

/** One request's tokens, and their cost in each currency that its model has a price in. */
export const bill = z.partialRecord(
  z.enum(["tokens", "cny", "usd"]),
  z.object({ cacheHit: figure, cacheMiss: figure, output: figure, total: figure }),
);
export type Bill = z.infer<typeof bill>;

export const settlement = step.extend({
  /** Each replaces what was reserved of its kind. */
  spent: amounts,
  bill: bill.optional(),
  stop: shortfall.optional(),
});
export type Settlement = z.infer<typeof settlement>;

/** A call that is only asked about. Its `signature` is empty. */
export const previewing = signedIntent.extend({
  quorum: count,
  approvers,
  also,
  needsPerson: z.boolean(),
  /** The thread's. */
  budget: amounts.optional(),
});
export type Previewing = z.infer<typeof previewing>;

export const preview = z.object({
  /** Where the agent's delegation is judged, if it has one. */
  delegated: z.enum(["here", "elsewhere"]).optional(),
  breach: denial.optional(),
  overLimit: denial.optional(),
  shortfall: shortfall.optional(),
  granted: z.boolean(),
});
export type Preview = z.infer<typeof preview>;
