// A tool call as the gate sees it. The gate knows nothing of LangChain; the bridge implements these.
import type { Repair } from "../audit/events.js";
import type { CallSecrets } from "../content/secrets/call-secrets.js";
import type { Redactor } from "../content/secrets/redactor.js";
import type { Rule } from "../policy/index.js";
import type { Content } from "../runners/content.js";
import type { IsolatedJob } from "../runners/job.js";
import type { CallName } from "../service/authority.js";
import type { JsonObject } from "../verify/canonical.js";
import type { Snapshot } from "./check/arguments.js";
import type { Refusal } from "./refusal.js";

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
  /** Why the policy wants a person. */
  why: string;
}

export interface Output {
  /** The tool returned a result that reports an error. */
  readonly failed: boolean;
  /** Whether it could stand as the answer to another call. */
  readonly reusable: boolean;
  /** A copy with each piece of text that the model would read passed through `change`. */
  mapText(change: (text: string) => string): Output;
  /** A copy with no secret in any part of it. */
  redacted(redactor: Redactor): Output;
  /** Undefined when the output holds something that cannot be stored. */
  encode(): Promise<string | undefined>;
}

/** The graph's side of a pause. What comes back through it can wake or reject a call, and nothing else. */
export interface Pause {
  /** Takes the resume values that the graph holds for this call, up to `limit`, and tells of all taken so far. */
  takeAnswers(limit?: number): { count: number; rejected: boolean };
  /** Throws the graph's interrupt. */
  suspend(request: ApprovalRequest): never;
}

export interface Sighting {
  trusted: boolean;
  /** "your request", "the result of fetch_url" */
  place: string;
}

/** What the graph's messages say of a call. They can add the mark of untrusted content, and never clear it. */
export interface History {
  /** Names the model's message that holds the call. Undefined when none does. */
  turn(): string | undefined;
  /** The source of the first untrusted content that the model had seen by then. */
  untrustedSource(): string | undefined;
  /** Where a value stands whole. A trusted place comes before any other. */
  find(value: string): Sighting | undefined;
  /** Hears that the conversation has no mark yet. */
  noteUnmarked(): void;
  /** Hears that the call's result is trusted. */
  trustReply(): void;
}

export interface Call extends CallName {
  rule: Rule;
  history: History;
  secrets: CallSecrets;
  repair: Repair | undefined;
  /** The arguments before coercion and the tool's schema. */
  input: Snapshot;
  /** The arguments that came out of them. */
  args: Record<string, unknown>;
  /** Calls with the same audience share cached results. */
  audience: string;
  /** Where the call stands in the graph. A call made by a running tool has that tool's scope as a prefix. */
  scope: string;
  signal: AbortSignal | undefined;
  /** Absent when the graph has no checkpointer to pause on. */
  pause: Pause | undefined;
  /** What a runner is to run. Undefined for a closure, which `run` runs. */
  work: IsolatedJob | undefined;
  outputOf(content: Content): Output;
  run(args: Record<string, unknown>, signal: AbortSignal): Promise<Output>;
  decode(encoded: string): Promise<Output>;
  /** Whether an error is the graph pausing, rather than the tool failing. */
  isPause(error: unknown): boolean;
}

export type Outcome = { output: Output } | { refusal: Refusal };
