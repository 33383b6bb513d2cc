// The context of one call, which is passed by hand from stage to stage. The gate knows nothing of LangChain: the
// bridge implements `ToolCall` and the interfaces above it.
import type { Scanner } from "../content/scan/index.js";
import type { CallSecrets, MaskTerms } from "../content/secrets/call-secrets.js";
import type { Vault } from "../content/secrets/vault.js";
import type { Rule, User } from "../policy/index.js";
import type { Authority, CallName, Changes, RecordedRequest } from "../protocol/authority.js";
import type { Content } from "../runners/content.js";
import type { IsolatedJob } from "../runners/job.js";
import type { JsonObject } from "../verify/canonical.js";
import type { AskHere } from "./approve/terminal.js";
import type { Meter } from "./budget/meter.js";
import type { Snapshot } from "./check/arguments.js";
import type { ThreadLock } from "./claim/thread-lock.js";
import type { Transcript, TrustCache } from "./decide/origins.js";
import type { AuditDraft } from "./record/record.js";
import type { Refusal } from "./refusal.js";
import type { CallText } from "./repair/repair.js";
import type { ReadCache } from "./run/cache.js";
import type { RunningTool } from "./run/caller.js";
import type { Dispatcher } from "./run/dispatch.js";

/** A call that awaits a person. */
export interface ApprovalRequest {
  id: string;
  tool: string;
  args: JsonObject;
  /** The approval page. Keep it out of the model's context. */
  url: string;
  /** ISO 8601, in UTC. */
  expiresAt: string;
  thread: string;
  /** The id of the user whom the call belongs to. */
  user?: string;
  /** Why the policy wants a person. */
  why: string;
  /** What the call does, in the policy's words, and any destination that came from untrusted content. Plain text. */
  summary: string;
  /** `confirm` is for its own user, through `seal.confirm`. `passkey` is for an approver, at `url`. */
  needs: "confirm" | "passkey";
  /** The arguments that may be changed, if any. */
  editable?: string[];
}

export interface Output {
  /** The tool returned a result that reports an error. */
  readonly failed: boolean;
  /** Whether it could stand as the answer to another call. */
  readonly reusable: boolean;
  /** A copy with each piece of text that the model would read passed through `change`. */
  mapText(change: (text: string) => string): Output;
  /** A copy in which each part is masked as its reader needs. */
  redacted(secrets: CallSecrets): Output;
  /** Whether what was left whole for the application may hold a secret. */
  holdsSecret(secrets: CallSecrets): boolean;
  /** Undefined when the output holds something that cannot be stored. */
  encode(): Promise<string | undefined>;
  /** Puts `text` first in a list of content blocks. Any other output stays as it is. */
  withTextBlock(text: string): Output;
}

/** What resume values say of one call, other than "wake up". */
export type Objection =
  | { kind: "reject"; reason?: string }
  /** `key` is the same each time that LangGraph replays the same edits. */
  | { kind: "edit"; key: string; tool: unknown; args: unknown };

/** The graph's side of a pause. What comes back through it can wake, reject or edit a call, and never approve one. */
export interface Pause {
  /** Takes the resume values that the graph holds for this call, up to `limit`, and tells of all taken so far. */
  takeAnswers(limit?: number): { count: number; objection?: Objection };
  /** Throws the graph's interrupt. */
  suspend(request: ApprovalRequest): never;
  /** Whether the graph is carrying on from a checkpoint. */
  isResumed: boolean;
  /**
   * Spends what woke the call, unread. Gives the interrupt that pauses it as it was, else one for `request`.
   * Undefined when there is neither.
   */
  leaveUnanswered(request: ApprovalRequest | undefined): Promise<Error | undefined>;
}

/** How a call comes to wait for a person. */
export interface Pausing extends Pick<Authority, "enrolCommand"> {
  isNew: boolean;
  ledger: string;
  /** The checkpoint that the calls of its turn share. */
  position: string | undefined;
}

/** The graph's own store of the thread, which replicas share even when they do not share a ledger. */
export interface Checkpoints {
  /** Names the node that the step is in. */
  node: string;
  isNested: boolean;
  /** The id of the outermost graph's present checkpoint. */
  position: string | undefined;
  /** The ledgers that are named for `place` in this thread. If there is none, `own` is named first. */
  ledgersAt(place: string, own?: string): Promise<string[]>;
}

/** A tool whose schema has parsed its arguments, and whose own code is next. */
export interface ParsedTool {
  args: unknown;
  /** Also aborts at the tool's own time limit. */
  signal: AbortSignal | undefined;
  run(args: unknown, signal: AbortSignal, running: RunningTool): Promise<Output>;
}

/** A call as the graph makes it. Its `task` is the start of its name, until `nameFor` completes that. */
export interface ToolCall extends CallName {
  id: string | undefined;
  rule: Rule;
  /** Whom the application says that the run is for. Undefined on a seal with no `user`. */
  user: User | undefined;
  /** The seal has `user`, and it gave nobody. */
  noUser?: { cause?: string };
  /** The arguments after every middleware, and before the tool's schema. */
  given: unknown;
  /** What the model wrote for it. There are several when its id is not unique. */
  texts(): CallText[];
  /** What the tool accepts, as JSON Schema. */
  schema(): object;
  /** Throws a `Refusal` if the tool's schema does not take them. */
  parse(args: unknown): Promise<ParsedTool>;
  /** The same, after `parse`, for arguments that a person has edited. */
  parseEdited?(args: unknown): Promise<unknown>;
  /** The same in every resume, replay and process. `formerTask` is the name that version 0.1 gave it, if another. */
  nameFor(inputHash: string): Promise<{ task: string; formerTask?: string }>;
  transcript: Transcript;
  /** Untrusted content that the transcript does not show. */
  unseenSource: string | undefined;
  /** The guarded call whose tool is making this one, as a subagent's. */
  caller: RunningTool | undefined;
  /** The run whose budget it spends. A resume has none: the store knows its run. */
  run: string | undefined;
  /** Calls with the same audience share cached results and masks. */
  audience: string;
  /** Where the call stands in the graph. A call made by a running tool has that tool's scope as a prefix. */
  scope: string;
  signal: AbortSignal | undefined;
  /** Both are absent when the graph has no checkpointer. */
  checkpoints: Checkpoints | undefined;
  pause: Pause | undefined;
  /** What a runner is to run. Undefined for a closure. */
  job: IsolatedJob | undefined;
  /** The tool is given handles, and resolves them itself. */
  resolvesHandles: boolean;
  maskTerms: MaskTerms | undefined;
  outputOf(content: Content): Output;
  decode(encoded: string): Promise<Output>;
  /** Whether an error is the graph pausing, rather than the tool failing. */
  isPause(error: unknown): boolean;
}

/** What all of one seal's calls share. */
export interface SealState {
  authority(): Promise<Authority>;
  announce(request: ApprovalRequest, pausing: Pausing): Promise<void>;
  askHere?: AskHere;
  readonly vault: Vault;
  readonly scanners: readonly Scanner[];
  readonly meter: Meter;
  readonly trust: TrustCache;
  readonly locks: ThreadLock;
  readonly cache: ReadCache;
  readonly dispatcher: Dispatcher;
}

/** A call that has reached the pipeline. It stays one object, to which the gate adds this and the next two types' fields. */
export interface Arrival extends ToolCall {
  seal: SealState;
  draft: AuditDraft;
  /** What one attempt leaves for the next, or for the call's refusal. */
  progress: {
    /** The request that a person was asked, while no claim has used it. */
    request?: RecordedRequest;
    grantRefused?: boolean;
    /** Tells the model what a person changed. */
    editNote?: string;
  };
}

/** A call that has passed its checks. */
export interface CheckedCall extends Arrival {
  formerTask?: string;
  /** The arguments before coercion and the tool's schema. */
  input: Snapshot;
  /** The arguments that came out of them. */
  args: Record<string, unknown>;
  secrets: CallSecrets;
  /** Set when `input` is a person's edit of the model's. `version` names the edits, and `stored` has them masked. */
  edit?: { version: string; stored: Changes };
  runClosure(args: Record<string, unknown>, signal: AbortSignal, running: RunningTool): Promise<Output>;
}

/** A call in one attempt, during which its store stays open and its thread's other side effects wait. */
export interface Call extends CheckedCall {
  authority: Authority;
}

/** What the words of a tool that ran are worth. A `steered` one's mark nothing, and vouch for nothing either. */
export type Trust = "trusted" | "steered" | "untrusted";

export type Outcome =
  | { kind: "output"; output: Output; trust?: Trust }
  | { kind: "refusal"; refusal: Refusal; trust?: Trust }
  /** The graph's own business: a pause or an abort. */
  | { kind: "rethrow"; error: unknown };

/** Why an attempt did not end its call. */
export type Wait =
  | {
      kind: "person";
      request: Pick<RecordedRequest, "id" | "intent" | "why" | "summary" | "needs" | "editable">;
      isNew: boolean;
    }
  /** A person has changed its arguments, so it starts again from its checks. */
  | { kind: "edited"; request: RecordedRequest }
  /** Another arrival of the same call changed its status first. */
  | { kind: "raced" }
  /** Another arrival of the same call is running it. */
  | { kind: "busy" };
