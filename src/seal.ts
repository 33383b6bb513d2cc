import type { BaseMessage, BaseMessageLike, HumanMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import type { StreamMode } from "@langchain/langgraph";
import type { AgentMiddleware } from "langchain";
import { checkOptions } from "./check-options.js";
import { Connection } from "./connection.js";
import { Vault } from "./content/secrets/vault.js";
import { CallsealError } from "./errors.js";
import { announcer } from "./gate/approve/announce.js";
import { awaitDecision, listPending, type PendingFilter } from "./gate/approve/answers.js";
import {
  type ConfirmOptions,
  confirmRequest,
  type RejectOptions,
  rejectRequest,
} from "./gate/approve/confirm.js";
import { type AskHere, askInTerminal } from "./gate/approve/terminal.js";
import { Meter } from "./gate/budget/meter.js";
import type { CostReport } from "./gate/budget/report.js";
import type { ApprovalRequest } from "./gate/call.js";
import type { Explanation } from "./gate/explain.js";
import { Gate } from "./gate/gate.js";
import { withdrawLeftBehind } from "./langchain/checkpoints.js";
import { type CheckResult, checkCall, explainCall } from "./langchain/explain.js";
import { ambientConfig } from "./langchain/internals.js";
import { createGateMiddleware } from "./langchain/middleware.js";
import { forModel } from "./langchain/model/for-model.js";
import {
  type Invokable,
  runToEnd,
  type Streamable,
  type StreamOf,
  type StreamSettings,
  streamToEnd,
} from "./langchain/run.js";
import { registerSeal } from "./langchain/seal-context.js";
import { messageMasker } from "./langchain/secrets/model-secrets.js";
import { KnownTools } from "./langchain/start-up.js";
import { createToolNode, type SealedToolNode } from "./langchain/tool-node.js";
import { untrustedMessage } from "./langchain/trust/provenance.js";
import {
  CONFIRM_OPTIONS,
  EXPLAIN_OPTIONS,
  PENDING_OPTIONS,
  REJECT_OPTIONS,
  SEAL_OPTIONS,
  type SealOptions,
  UNTRUSTED_OPTIONS,
  WAIT_OPTIONS,
} from "./options.js";
import { withUnlistedTools } from "./policy/decide/observe.js";
import { loadPolicy, type Seen, type User } from "./policy/index.js";
import type { Authority } from "./protocol/authority.js";
import type { ApprovalDecision } from "./service/approvals/decision.js";
import { withAuthority } from "./service/in-flight.js";
import { isDefaultHome } from "./store/home.js";
import { type Project, runningProject } from "./store/project.js";
import { targetOf, targets } from "./target.js";
import type { Trace } from "./verify/trace-format.js";

export type { CheckResult };

export interface Seal {
  /** The folder that holds the keys and the database. */
  readonly home: string;
  /** The shared service that it uses, if any. */
  readonly serviceUrl: string | undefined;
  /** Serves the approval pages and the console. Mount it at `url`, for GET and POST. */
  readonly handler: (request: Request) => Promise<Response>;
  /** The gate, for `createAgent`. Put it last in the list. */
  middleware(): AgentMiddleware;
  /** The gate, in place of `ToolNode` in a `StateGraph`. */
  toolNode(tools: readonly { name: string }[]): SealedToolNode;
  /** The messages to give the model beside a `toolNode`, with secrets masked and untrusted output marked as data. */
  forModel(messages: readonly BaseMessageLike[]): BaseMessage[];
  /** Invokes `agent`, waits for each approval, resumes, and returns the final state. */
  run<Agent extends Invokable>(
    agent: Agent,
    input: Parameters<Agent["invoke"]>[0],
    config?: Parameters<Agent["invoke"]>[1],
  ): Promise<Awaited<ReturnType<Agent["invoke"]>>>;
  /** `run` for streams: one stream, in any mode, that carries on after each answer. */
  stream<
    Agent extends Streamable,
    Mode extends StreamMode | StreamMode[] | undefined = undefined,
    Subgraphs extends boolean = false,
    Encoding extends "text/event-stream" | undefined = undefined,
  >(
    agent: Agent,
    input: Parameters<Agent["stream"]>[0],
    config?: StreamSettings<Agent> & {
      streamMode?: Mode;
      subgraphs?: Subgraphs;
      encoding?: Encoding;
    },
  ): Promise<StreamOf<Agent, Mode, Subgraphs, Encoding>>;
  /** What the policy says of a call, by the tool's name, or by the tool and so its schema too. Nothing runs. */
  check(
    tool: string | { name: string },
    args: unknown,
    facts?: { user?: User; seen?: Seen; now?: Date },
  ): CheckResult;
  /** Each step that the gate would take with a call, and its result. Nothing runs, and the store is only read. */
  explain(
    tool: string | { name: string },
    args: unknown,
    options?: { user?: User; thread?: string | number },
  ): Promise<Explanation>;
  /**
   * A message of text that did not come from the user, such as an incoming mail. It marks the thread.
   * `trust` lists values that may still be destinations, such as the mail's sender.
   */
  untrusted(text: string, options?: { source?: string; trust?: readonly string[] }): HumanMessage;
  /** What the model writes in place of the secret `name`. */
  handle(name: string): string;
  /** The text with handles in place of secrets, as in a tool's result. */
  redact(text: string): string;
  /** The calls that await a person. */
  pending(filter?: PendingFilter): Promise<ApprovalRequest[]>;
  /** Resolves once the request is decided, on whichever replica. */
  wait(id: string, options?: { signal?: AbortSignal }): Promise<ApprovalDecision>;
  /**
   * Says that the call's own user agreed to a request that `needs` "confirm". Resume the graph afterwards.
   * With `edit`, the changed call is judged from the start, and the confirmation counts if that is all it needs.
   */
  confirm(id: string, options?: ConfirmOptions): Promise<void>;
  /** Rejects a request, unless its call has begun. The model reads `reason`. */
  reject(id: string, options?: RejectOptions): Promise<void>;
  /** The thread's signed trace, with this agent's calls up to now. */
  trace(threadId: string | number): Promise<Trace>;
  /** The tokens and money that the thread's model requests have used, its subagents' included. */
  cost(threadId: string | number): Promise<CostReport>;
  /** Writes what is waiting and stops everything. A script that never calls it still exits with its records written. */
  close(): Promise<void>;
}

function threadName(method: string, id: unknown): string {
  if (typeof id === "string" || typeof id === "number") return String(id);
  throw new CallsealError("invalid_option", `${method} needs a thread's id, as in configurable.thread_id.`);
}

/** `createAgent` takes any value as middleware, and one with no hooks would leave every tool unguarded. */
function notMiddleware<Value extends object>(value: Value): Value {
  return Object.defineProperty(value, "wrapToolCall", {
    get(): never {
      throw new CallsealError("invalid_option", "Call it in the list: middleware: [seal.middleware()].");
    },
  });
}

/**
 * Makes the gate for one policy. It throws on a bad option or policy, and opens nothing until a call needs it.
 *
 * ```ts
 * const seal = createSeal({ policy: { tools: { transfer: { risk: "write", autoApprove: { amount: { max: 100 } } } } } });
 * const agent = createAgent({ model, tools, checkpointer, middleware: [seal.middleware()] });
 * await seal.run(agent, { messages }, config);
 * ```
 */
export function createSeal(options: SealOptions = {}): Seal {
  checkOptions("createSeal", SEAL_OPTIONS, options);
  if (options.name !== undefined) return sealFor({ by: "name", value: options.name }, options);
  return sealFor(isDefaultHome(options.home) ? runningProject() : undefined, options);
}

/** With no project, the seal is the home's first agent. */
export function sealFor(project: Project | undefined, options: SealOptions): Seal {
  const target = targetOf(project, options);
  const { home, service } = target;
  const policy = loadPolicy(options.policy ?? { tools: {} }, { home });
  const owner = JSON.stringify([
    home,
    project?.value,
    service?.url,
    service?.agentId,
    service?.agentKey,
    target.postgres?.key,
  ]);
  const vault = new Vault(options.secrets ?? {}, options.redact ?? true, owner);
  const connection = new Connection(target);
  const handler = (request: Request): Promise<Response> => connection.handle(request);
  targets.set(handler, target);
  let closing: Promise<void> | undefined;
  let flushed = false;
  const authority = (): Promise<Authority> =>
    closing ? Promise.reject(new CallsealError("closed", "The seal is closed.")) : connection.get();
  // Messages from before a restart must not wait for the next call, which is also where a failure to open shows.
  if (options.webhook) setTimeout(() => authority().catch(() => {}), 1000).unref();
  // It may still write while the seal closes.
  const meter = new Meter(policy.budget ?? {}, () => (flushed ? authority() : connection.get()));
  const askHere: AskHere | undefined = options.user ? undefined : (...asked) => askInTerminal(seal)(...asked);
  const observe = options.mode === "observe";
  const context = {
    policy: observe ? withUnlistedTools(policy) : policy,
    vault,
    user: options.user,
    tools: new KnownTools(),
    readyTools: new Map(),
    gate: new Gate({
      authority,
      meter,
      vault,
      observe,
      announce: announcer(options.onApproval),
      askHere,
      scanners: [...(options.scanners ?? [])],
    }),
  };
  const running = { authority, user: options.user };
  const enforcing = { ...context, policy };
  const middleware = registerSeal(context, createGateMiddleware(context));

  const seal = notMiddleware<Seal>({
    home,
    serviceUrl: service?.url,
    handler,
    middleware: notMiddleware(() => middleware),
    toolNode: (...given) =>
      registerSeal(
        context,
        Object.assign(createToolNode(context, ...given), { tools: given[0] }),
      ) as SealedToolNode,
    forModel(messages) {
      // This is all that the gate sees of a hand-built graph's model.
      withdrawLeftBehind(context.gate, ambientConfig()).catch(() => {});
      return forModel(messageMasker(vault)(messages));
    },
    run: (agent, input, config) =>
      runToEnd({ ...running, askHere }, agent, input, config as RunnableConfig | undefined) as never,
    stream: (agent, input, config) =>
      streamToEnd(running, agent, input, config as RunnableConfig | undefined) as never,
    untrusted(text, options = {}) {
      if (typeof text !== "string") throw new CallsealError("invalid_option", "untrusted takes text.");
      checkOptions("untrusted", UNTRUSTED_OPTIONS, options);
      return untrustedMessage(text, options.source ?? "text from outside", options.trust ?? []);
    },
    check: (tool, args, facts) => checkCall(enforcing, tool, args, facts),
    async explain(tool, args, options = {}) {
      if (typeof tool !== "string" && typeof tool?.name !== "string")
        throw new CallsealError("invalid_option", "explain takes a tool, or its name.");
      checkOptions("explain", EXPLAIN_OPTIONS, options);
      return explainCall(enforcing, tool, args, { user: options.user, thread: options.thread?.toString() });
    },
    handle: (name) => vault.named(name).handle,
    redact(text): string {
      if (typeof text !== "string") throw new CallsealError("invalid_option", "redact takes text.");
      return vault.redactor.text(text);
    },
    async pending(filter = {}): Promise<ApprovalRequest[]> {
      checkOptions("pending", PENDING_OPTIONS, filter);
      return listPending(await authority(), filter);
    },
    async wait(id, options = {}): Promise<ApprovalDecision> {
      checkOptions("wait", WAIT_OPTIONS, options);
      return awaitDecision(authority, id, options.signal);
    },
    async confirm(id, given = {}): Promise<void> {
      checkOptions("confirm", CONFIRM_OPTIONS, given);
      const hasUsers = options.user !== undefined;
      await withAuthority(authority, (opened) => confirmRequest(opened, { vault, hasUsers }, id, given));
    },
    async reject(id, given = {}): Promise<void> {
      checkOptions("reject", REJECT_OPTIONS, given);
      await withAuthority(authority, (opened) => rejectRequest(opened, vault, id, given));
    },
    async trace(threadId): Promise<Trace> {
      const thread = threadName("trace", threadId);
      return withAuthority(authority, (opened) => opened.trace(thread));
    },
    cost: async (threadId) => meter.cost(threadName("cost", threadId)),
    close(): Promise<void> {
      closing ??= meter
        .flush()
        .catch(() => {})
        .then(() => {
          flushed = true;
          return connection.close();
        })
        .finally(() => context.gate.close());
      return closing;
    },
  });
  return seal;
}
