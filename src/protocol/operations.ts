// The service's operations. The embedded transport, the HTTP routes, the HTTP client, the OpenAPI paths and
// the `Authority` type all come from this table. Every operation is safe to send again.
import type { z } from "zod";
import type { CallRecord, CallStart } from "../audit/events.js";
import { CallsealError } from "../errors.js";
import { requestById } from "../service/approvals/request-rows.js";
import { withdraw } from "../service/approvals/withdraw.js";
import type { Core } from "../service/core.js";
import { billsOf, keysOfSteps, reserve, settle } from "../service/ledger/budgets.js";
import { type Agent, NO_DELEGATION } from "../service/ledger/delegated.js";
import { leaseOverrun } from "../service/ledger/ledger.js";
import { addMark, threadKey, useMemory } from "../service/ledger/marks.js";
import { preview } from "../service/ledger/preview.js";
import { exchangeSeen, seenScope, seenSince } from "../service/ledger/seen.js";
import type * as Shapes from "../service/shapes.js";
import type { CallName, Finish, Lease, SeenClaim, Settlement } from "../service/shapes.js";
import { batchOf } from "./batch.js";

const WEEK_MS = 7 * 24 * 3_600_000;
const TIME_FOR_A_PERSON_MS = 3_600_000;
const MAX_ITEMS = 1000;

export type Send<Body, Reply> = (body: Body, signal?: AbortSignal) => Promise<Reply>;

export interface Operation<Body = unknown, Reply = unknown, Method = unknown> {
  /** It is served at `POST /v1/PATH`. */
  path: string;
  summary: string;
  /**
   * Which agents of a shared service may call it. An API key can give an agent's id a new key, which is then
   * `registered` but not the `owner` of what the old key did. An agent with a delegation in force is all three.
   */
  access: "registered" | "owner" | "delegated";
  /** The schemas are built by HTTP's two ends, so the embedded service pays nothing for them. */
  body(shapes: typeof Shapes): z.ZodType<Body>;
  reply(shapes: typeof Shapes): z.ZodType<Reply>;
  /** How long the service may take on purpose. */
  patienceMs?: number;
  /** Over HTTP, the handler's signal aborts after this long, or once the caller has lost its access. */
  longPollMs?: number;
  /** Each signed call makes one, so over HTTP several may travel together. */
  batches?: true;
  /** How many requests it stands for in the rate limit, if not one. */
  requestsIn?(body: NoInfer<Body>): number;
  handle(core: Core, agent: Agent, body: NoInfer<Body>, signal?: AbortSignal): Promise<NoInfer<Reply>>;
  /** The `Authority` method. Left out, it takes the body and gives the reply. */
  method?(send: Send<Body, Reply>): Method;
}

function operation<Body, Reply, Method = (body: Body) => Promise<Reply>>(
  entry: Operation<Body, Reply, Method>,
): Operation<Body, Reply, Method> {
  return entry;
}

/** What the service signs when it lets a claimed call run again. The lease's holder is fresh, so it works once. */
export function reentryPayload(
  agent: string,
  { thread, task, tool, seen, lease }: CallName & { seen: SeenClaim; lease: Lease },
): Uint8Array {
  const facts = [
    agent,
    thread,
    task,
    tool,
    seen.attempt,
    seen.state,
    seen.argsHash,
    seen.signedBy,
    lease.holder,
  ];
  return Buffer.from(JSON.stringify(["callseal.reentry.v1", ...facts]));
}

export function admit({ delegation, isSuccessor }: Agent, access: Operation["access"]): void {
  if (delegation || access === "registered" || (access === "owner" && !isSuccessor)) return;
  throw new CallsealError("forbidden", NO_DELEGATION.message);
}

async function requireOwnRequest({ requests }: Core, agent: Agent, id: string): Promise<void> {
  if (agent.delegated && (await requests.find(id)).intent.agent !== agent.id)
    throw new CallsealError("not_found", "There is no such request.");
}

const nameOf = ({ thread, task, tool }: CallName): CallName => ({ thread, task, tool });
const nothing = (): Record<string, never> => ({});

export const OPERATIONS = {
  challenge: operation({
    path: "challenge",
    batches: true,
    summary: "Say where a call stands, issue a nonce for it, and log the start of an unsigned one",
    access: "registered",
    body: (s) =>
      s.callName.extend({
        lifetimeMs: s.z.int().min(1).max(WEEK_MS),
        start: s.callStart.optional(),
        user: s.userId.optional(),
      }),
    reply: (s) => s.callStatus,
    async handle({ calls, journal }, agent, { lifetimeMs, start, ...call }) {
      if (!agent.delegated) return calls.challenge(agent, call, lifetimeMs);
      if (!agent.delegation) return { nonce: "", expiresAt: "", effects: 0, denial: NO_DELEGATION };
      const needsPerson = agent.delegation.rules.requireBiometric;
      const lifetime = needsPerson ? Math.max(lifetimeMs, TIME_FOR_A_PERSON_MS) : lifetimeMs;
      const status = { ...(await calls.challenge(agent, call, lifetime)), needsPerson };
      // A call that was claimed or asked about is in the log already.
      if (!start || status.claim || status.request) return status;
      await journal.log([{ kind: "started", agent: agent.id, ...call, ...start }], { durable: false });
      return status;
    },
    method: (send) => (call: CallName & { user?: { id: string } }, lifetimeMs: number, start?: CallStart) =>
      send({ ...nameOf(call), user: call.user?.id, lifetimeMs, start }),
  }),

  ask: operation({
    path: "ask",
    summary: "Record a request for a person's passkey or confirmation",
    access: "registered",
    body: (s) => s.asking,
    reply: (s) =>
      s.z.discriminatedUnion("status", [
        s.z.object({ status: s.z.literal("asked"), answered: s.z.boolean().optional() }),
        s.denial,
        s.raced,
      ]),
    handle: ({ calls }, agent, asking) => calls.ask(agent, asking),
  }),

  verify: operation({
    path: "verify",
    batches: true,
    summary: "Check a signed call, charge its limits, claim it and log its receipt, in one durable commit",
    access: "registered",
    body: (s) => s.claiming,
    reply: (s) => s.z.discriminatedUnion("status", [s.claimed, s.denial, s.raced]),
    async handle({ calls, people }, agent, claiming) {
      const reply = await calls.verify(agent, claiming);
      if (!agent.delegated || reply.status !== "claimed" || reply.receipt.approvals.length === 0)
        return reply;
      const signers = reply.receipt.approvals.map(({ assertion }) => assertion.id);
      return { ...reply, passkeys: (await people.passkeys()).filter(({ id }) => signers.includes(id)) };
    },
  }),

  preview: operation({
    path: "preview",
    summary: "Say what a call would meet in its delegation, limits, budget and grants, and change nothing",
    access: "delegated",
    body: (s) => s.previewing,
    reply: (s) => s.preview,
    handle: ({ database }, agent, call) => database.read(preview(agent, call)),
  }),

  reenter: operation({
    path: "reenter",
    summary: "Take over a paused or abandoned claim. Only one taker wins",
    access: "owner",
    body: (s) => s.callName.extend({ seen: s.seenClaim, lease: s.lease }),
    reply: (s) => s.z.object({ won: s.z.boolean(), signature: s.z.string().optional() }),
    async handle({ calls, signer }, agent, body) {
      const won = await calls.reenter(agent, body, body.seen, body.lease);
      return won ? { won, signature: signer.sign(reentryPayload(agent.id, body)) } : { won };
    },
    method: (send) => async (call: CallName, seen: SeenClaim, lease: Lease) =>
      (await send({ ...nameOf(call), seen, lease })).won,
  }),

  finish: operation({
    path: "finish",
    batches: true,
    summary: "Store a claimed call's result, and log its record",
    access: "owner",
    body: (s) => s.finish.extend({ record: s.callRecord }),
    reply: (s) => s.nothing,
    handle: ({ calls }, agent, { record, ...finish }) => calls.finish(agent, finish, record).then(nothing),
    method: (send) => async (finish: Finish, record: CallRecord) => void (await send({ ...finish, record })),
  }),

  overrun: operation({
    path: "overrun",
    summary: "Hold back a thread's side effects while one that was given up on still runs, or release them",
    access: "owner",
    body: (s) => s.inThread.extend({ id: s.text(64), ms: s.z.int().min(0).max(60_000) }),
    reply: (s) => s.nothing,
    handle: ({ journal }, agent, lease) =>
      journal
        .commit(() => leaseOverrun(agent.id, lease), { durable: false, keys: ["overruns"] })
        .then(nothing),
  }),

  record: operation({
    path: "records",
    summary: "Add records of calls to the audit log, and count any that the agent had to drop",
    access: "registered",
    body: (s) => s.z.object({ records: s.z.array(s.callRecord).max(MAX_ITEMS), lost: s.count.optional() }),
    reply: (s) => s.nothing,
    async handle({ journal }, agent, { records, lost }) {
      // A key that owns nothing is only told that it is denied, and may log that.
      if (records.some(({ outcome }) => outcome !== "refused")) admit(agent, "owner");
      const events = records.map((record) => ({ ...record, kind: "call", agent: agent.id }) as const);
      // When the store fails, a shared service's agent keeps its records. The journal keeps the embedded agent's.
      if (!agent.delegated) await journal.record(...events);
      else
        await journal.log(lost ? [...events, { kind: "records_lost", count: lost }] : events, {
          durable: false,
        });
      return {};
    },
    // It never rejects. A record that cannot be written is kept, and later calls are denied until it is.
    method: (send) => async (record: CallRecord) => void (await send({ records: [record] })),
  }),

  mark: operation({
    path: "mark",
    summary: "Record that a conversation holds untrusted content",
    access: "owner",
    body: (s) => s.marking,
    reply: (s) => s.mark,
    handle: ({ journal }, agent, marking) =>
      journal.commit((log) => addMark(agent.id, marking, log), {
        keys: [threadKey(agent.id, marking.thread)],
      }),
  }),

  seen: operation({
    path: "seen",
    summary: "Change what one user's thread has seen, and give all that is new since a version",
    access: "owner",
    body: (s) => s.seenQuery,
    reply: (s) => s.seenNews,
    handle({ database, journal }, agent, { since, changes, ...owner }) {
      const scope = seenScope(agent.id, owner);
      if (!changes) return database.read(seenSince(scope, since));
      const change = () => exchangeSeen(scope, since, changes);
      const keys = [threadKey(agent.id, owner.thread)];
      // Only a doubt has to outlast a power cut: without the rest, a rule finds no record and fails.
      return journal.commit(change, { durable: Boolean(changes.doubt?.length), keys });
    },
  }),

  useMemory: operation({
    path: "memory",
    summary: "Pass a conversation's mark to and from items of long-term memory",
    access: "owner",
    body: (s) => s.memoryUse,
    reply: (s) => s.z.object({ untrusted: s.z.boolean() }),
    handle: async ({ journal }, agent, use) => ({
      untrusted: await journal.commit((log) => useMemory(agent.id, use, log), {
        keys: [threadKey(agent.id, use.thread), ...use.read, ...use.written],
      }),
    }),
    method: (send) => async (use: Shapes.MemoryUse) => (await send(use)).untrusted,
  }),

  reserve: operation({
    path: "reserve",
    summary: "Charge a step's worst case to the budgets of its run and thread, if they have room",
    access: "owner",
    body: (s) => s.reservation,
    reply: (s) => s.reserved,
    handle: ({ journal }, agent, reservation) =>
      journal.commit((log, hold) => reserve(agent.id, reservation, log, hold), {
        keys: keysOfSteps(agent.id, [reservation]),
      }),
  }),

  settle: operation({
    path: "settle",
    summary: "Charge what steps really used",
    access: "owner",
    body: (s) => s.z.object({ settlements: s.z.array(s.settlement).max(MAX_ITEMS) }),
    reply: (s) => s.nothing,
    // Losing this to a power cut leaves the worst case charged, so it needs no fsync.
    handle: ({ journal }, agent, { settlements }) =>
      journal
        .commit((log, hold) => settle(agent.id, settlements, log, hold), {
          durable: false,
          keys: keysOfSteps(agent.id, settlements),
        })
        .then(nothing),
    method: (send) => async (settlements: Settlement[]) => void (await send({ settlements })),
  }),

  bills: operation({
    path: "bills",
    summary: "List the tokens and cost of a thread's model requests",
    access: "delegated",
    body: (s) => s.inThread,
    reply: (s) => s.z.object({ bills: s.z.array(s.bill) }),
    handle: async ({ database }, agent, { thread }) => ({
      bills: await database.read(billsOf(agent.id, thread)),
    }),
    method: (send) => async (thread: string) => (await send({ thread })).bills,
  }),

  reject: operation({
    path: "reject",
    summary: "Withdraw one of the agent's own requests",
    access: "delegated",
    body: (s) => s.z.object({ id: s.requestId, by: s.text(64), reason: s.reason.optional() }),
    reply: (s) => s.nothing,
    async handle(core, agent, { id, by, reason }) {
      await requireOwnRequest(core, agent, id);
      return core.requests.reject(id, agent.delegated ? `agent: ${by}` : by, reason).then(nothing);
    },
    method: (send) => async (id: string, by: string, reason?: string) =>
      void (await send({ id, by, reason })),
  }),

  confirm: operation({
    path: "confirm",
    summary: "Record that a call's own user confirmed it, as it is or with some arguments changed",
    access: "delegated",
    body: (s) =>
      s.z.object({ id: s.requestId, confirmation: s.confirmation, set: s.changes.shape.set.optional() }),
    reply: (s) => s.nothing,
    async handle(core, agent, { id, confirmation, set }) {
      await requireOwnRequest(core, agent, id);
      return core.requests.confirm(id, confirmation, agent.publicKey, set).then(nothing);
    },
  }),

  edit: operation({
    path: "edit",
    summary: "End one of the agent's own requests with an edit that a resume brought, which approves nothing",
    access: "delegated",
    body: (s) => s.z.object({ id: s.requestId, changes: s.changes }),
    reply: (s) => s.nothing,
    async handle(core, agent, { id, changes }) {
      await requireOwnRequest(core, agent, id);
      return core.requests.edit(id, changes, "resume value").then(nothing);
    },
  }),

  noteAnswers: operation({
    path: "answers",
    summary: "Note how many resume values a refused call took",
    access: "owner",
    body: (s) => s.z.object({ id: s.requestId, answers: s.count }),
    reply: (s) => s.nothing,
    async handle(core, agent, { id, answers }) {
      await requireOwnRequest(core, agent, id);
      return core.requests.noteAnswers(id, answers).then(nothing);
    },
    method: (send) => async (id: string, answers: number) => void (await send({ id, answers })),
  }),

  settled: operation({
    path: "wait",
    summary: "Wait up to 20 seconds for a request to be settled, or for the agent's delegation to end",
    access: "owner",
    body: (s) => s.z.object({ id: s.requestId }),
    reply: (s) => s.z.object({ settled: s.z.boolean() }),
    longPollMs: 20_000,
    patienceMs: 25_000,
    async handle(core, agent, { id }, signal) {
      await requireOwnRequest(core, agent, id);
      // No answer could let the call run now. Woken, it is refused.
      if (agent.delegated && !agent.delegation) return { settled: true };
      try {
        await core.requests.settled(id, signal);
        return { settled: true };
      } catch (error) {
        if (signal?.aborted) return { settled: false };
        throw error;
      }
    },
    method: (send) => async (id: string, signal?: AbortSignal) => {
      while (!(await send({ id }, signal)).settled) signal?.throwIfAborted();
    },
  }),

  lookUp: operation({
    path: "request",
    summary: "Say where one of the agent's requests stands",
    access: "delegated",
    body: (s) => s.z.object({ id: s.requestId }),
    reply: (s) => s.recordedRequest,
    async handle({ database }, agent, { id }) {
      const request = await database.read(requestById(id));
      if (request?.intent.agent === agent.id) return request;
      throw new CallsealError("not_found", "There is no such request.");
    },
  }),

  withdraw: operation({
    path: "withdraw",
    summary: "End the agent's requests in a thread that has moved on",
    access: "delegated",
    body: (s) => s.withdrawal,
    reply: (s) => s.nothing,
    handle: (core, agent, withdrawal) => withdraw(core, agent.id, withdrawal).then(nothing),
  }),

  pending: operation({
    path: "pending",
    summary: "List the agent's requests that await a person",
    access: "delegated",
    body: (s) => s.nothing,
    reply: (s) => s.z.object({ requests: s.z.array(s.recordedRequest) }),
    handle: async ({ requests }, agent) => ({ requests: await requests.pending(agent.id) }),
    method: (send) => async () => (await send({})).requests,
  }),

  trace: operation({
    path: "trace",
    summary: "Sign a trace of the agent's own records in one thread",
    access: "delegated",
    body: (s) => s.inThread,
    reply: (s) => s.trace,
    // The service reads its whole log before it signs its first trace.
    patienceMs: 240_000,
    handle: async (core, agent, { thread }) =>
      (await import("../audit/trace.js")).exportTrace(core, thread, agent.id),
    method: (send) => (thread: string) => send({ thread }),
  }),
};

type Table = typeof OPERATIONS;
export type Name = keyof Table;
export type BodyOf<Of extends Name> = Parameters<Table[Of]["handle"]>[2];
export type ReplyOf<Of extends Name> = Awaited<ReturnType<Table[Of]["handle"]>>;
export type Methods = { [Of in Name]: ReturnType<NonNullable<Table[Of]["method"]>> };

const ENTRIES = Object.entries(OPERATIONS) as [Name, Operation][];

/** All that is served over HTTP. */
export const ROUTES: Operation[] = ENTRIES.flatMap(([, entry]) =>
  entry.batches ? [entry, batchOf(entry)] : [entry],
);

/** Each operation as a method, given how a transport carries it. */
export function methodsOver(
  transport: (operation: Operation, name: Name) => Send<unknown, unknown>,
): Methods {
  const methods = ENTRIES.map(([name, entry]) => {
    const send = transport(entry, name);
    return [name, entry.method?.(send) ?? ((body: unknown) => send(body))];
  });
  return Object.fromEntries(methods);
}
