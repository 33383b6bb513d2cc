import type { Rule } from "../policy/index.js";
import type { Content } from "./content.js";

/** How long a runner may take to get ready. It is not charged to the call's own time. */
export const MAX_START_MS = 30_000;

/** Runs one tool's work, under one rule, outside this process. */
export interface Runner {
  /** Rejects, with the cause and the cure, when no call could run. Quick once it has passed. */
  ready(): Promise<void>;
  /** Kills the work when the rule's time is up or `signal` aborts. Until `onStart`, it has had no effect. */
  run(
    args: Record<string, unknown>,
    signal: AbortSignal | undefined,
    onStart: () => void,
    conversation: string,
  ): Promise<Content>;
}

export type RunLimits = Pick<Rule, "timeoutMs" | "maxOutputBytes" | "workspaceRoot" | "protectedPaths">;

/** The work began and did not end by itself, so nobody knows how far it got. */
export class CutShortError extends Error {}

export class CrashError extends CutShortError {
  override readonly name = "CrashError";
}
