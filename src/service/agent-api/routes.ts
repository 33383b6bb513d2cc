// The `Authority` of one agent, over HTTP. Every operation is safe to send again.

import { Hono } from "hono";
import type { z } from "zod";
import type { CallRecord } from "../../audit/events.js";
import type { Log } from "../../audit/journal.js";
import { exportTrace } from "../../audit/trace.js";
import { CallsealError } from "../../errors.js";
import type { SqlTask } from "../../store/sql.js";
import { jsonBody } from "../http/json-body.js";
import { limitBody } from "../http/origin.js";
import type { Site } from "../http/site.js";
import { NO_DELEGATION } from "../ledger/delegated.js";
import { authenticator, type Caller } from "./authenticate.js";
import { BODIES } from "./bodies.js";
import { reentryPayload } from "./reentry.js";

const LONG_POLL_MS = 20_000;
const TIME_FOR_A_PERSON_MS = 3_600_000;
const OPEN_TO_SUCCESSORS = new Set(["challenge", "ask", "verify", "records"]);

type Operations = {
  [Name in keyof typeof BODIES]: (
    agent: Caller,
    body: z.infer<(typeof BODIES)[Name]>,
    request: Request,
  ) => Promise<object>;
};

// biome-ignore lint/correctness/useYield: a change with no statement of its own, which commits only its events.
function* logAll(agent: Caller, records: CallRecord[], log: Log): SqlTask {
  for (const record of records) log({ ...record, kind: "call", agent: agent.id });
}

/** An API key can give an agent's id a new key. That must not open the requests made under the old one. */
function requireDelegation(agent: Caller): void {
  if (!agent.delegation) throw new CallsealError("forbidden", NO_DELEGATION.message);
}

/** Such a key is only told that it is denied, and may log that. It finishes no call and moves no budget or mark. */
function admit(agent: Caller, operation: string): void {
  if (agent.isSuccessor && !OPEN_TO_SUCCESSORS.has(operation)) requireDelegation(agent);
}

function operations({ core }: Site): Operations {
  const { calls, requests, people, journal } = core;
  async function requireOwn(agent: Caller, id: string): Promise<void> {
    if ((await requests.view(id)).intent.agent !== agent.id)
      throw new CallsealError("not_found", "There is no such request.");
  }

  return {
    async challenge(agent, { lifetimeMs, ...call }) {
      if (!agent.delegation) return { nonce: "", expiresAt: "", effects: 0, denial: NO_DELEGATION };
      const needsPerson = agent.delegation.rules.requireBiometric;
      const lifetime = needsPerson ? Math.max(lifetimeMs, TIME_FOR_A_PERSON_MS) : lifetimeMs;
      return { ...(await calls.challenge(agent, call, lifetime)), needsPerson };
    },
    ask: (agent, asking) => calls.ask(agent, asking),
    async verify(agent, claiming) {
      const reply = await calls.verify(agent, claiming);
      const signers =
        reply.status === "claimed" ? reply.receipt.approvals.map(({ assertion }) => assertion.id) : [];
      if (signers.length === 0) return reply;
      return { ...reply, passkeys: (await people.passkeys()).filter(({ id }) => signers.includes(id)) };
    },
    async reenter(agent, { seen, lease, ...call }) {
      if (!(await calls.reenter(agent, call, seen, lease))) return { won: false };
      return { won: true, signature: core.signer.sign(reentryPayload(agent.id, call, seen, lease)) };
    },
    finish: (agent, { record, ...finish }) => calls.finish(agent, finish, record).then(() => ({})),
    mark: (agent, marking) => calls.mark(agent, marking),
    memory: async (agent, use) => ({ untrusted: await calls.useMemory(agent, use) }),
    reserve: (agent, reservation) => calls.reserve(agent, reservation),
    settle: (agent, { settlements }) => calls.settle(agent, settlements).then(() => ({})),
    async bills(agent, { thread }) {
      requireDelegation(agent);
      return { bills: await calls.bills(agent, thread) };
    },
    async records(agent, { records }) {
      if (agent.isSuccessor && records.some(({ outcome }) => outcome !== "refused")) requireDelegation(agent);
      await journal.commit((log) => logAll(agent, records, log));
      return {};
    },
    async reject(agent, { id, by }) {
      requireDelegation(agent);
      await requireOwn(agent, id);
      await requests.reject(id, `agent: ${by}`);
      return {};
    },
    async answers(agent, { id, answers }) {
      await requireOwn(agent, id);
      await requests.noteAnswers(id, answers);
      return {};
    },
    async wait(agent, { id }, { signal }) {
      await requireOwn(agent, id);
      const patience = new AbortController();
      const timer = setTimeout(() => patience.abort(), LONG_POLL_MS);
      signal.addEventListener("abort", () => patience.abort());
      try {
        return await requests.settled(id, patience.signal).then(() => ({ settled: true }));
      } catch (error) {
        if (patience.signal.aborted) return { settled: false };
        throw error;
      } finally {
        clearTimeout(timer);
      }
    },
    async trace(agent, { thread }) {
      requireDelegation(agent);
      return exportTrace(core, thread, agent.id);
    },
    async pending(agent) {
      requireDelegation(agent);
      return { requests: await requests.pending(agent.id) };
    },
  };
}

export function agentRoutes(site: Site): Hono {
  const app = new Hono();
  const authenticate = authenticator(site.core);
  const limit = limitBody(site.maxBodyBytes);
  for (const [name, operation] of Object.entries(operations(site))) {
    const schema: z.ZodType = BODIES[name as keyof Operations];
    app.post(`/v1/${name}`, limit, async (context) => {
      const agent = await authenticate(context);
      admit(agent, name);
      return context.json(
        await operation(agent, (await jsonBody(context, schema)) as never, context.req.raw),
      );
    });
  }
  // Agents may reach the service at an inside address, so they ask where people should be sent.
  return app.get("/v1/site", (context) => context.json({ url: site.url }));
}
