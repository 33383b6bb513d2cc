import type { Vault } from "../content/secrets/vault.js";
import type { Gate } from "../gate/gate.js";
import type { CompiledPolicy, User } from "../policy/index.js";
import type { KnownTools, NamedTool } from "./start-up.js";

// biome-ignore lint/suspicious/noExplicitAny: only the application knows what its runs are given.
type RunConfig = { configurable?: Record<string, any>; context?: any };
export type UserOption = (
  config: RunConfig,
) => User | null | undefined | PromiseLike<User | null | undefined>;

/** A seal, as one of its middlewares or tool nodes sees it. */
export interface SealContext {
  policy: CompiledPolicy;
  gate: Gate;
  vault: Vault;
  user: UserOption | undefined;
  tools: KnownTools;
  /** Each tool that a deep agent brings, with the policy that holds its ready one. The latest such agent counts. */
  readyTools: Map<string, { policy: CompiledPolicy }>;
  /** The tool that runs in place of one that the model is offered. */
  asRun?(tool: NamedTool): NamedTool;
  /** Whether `policy` is a subagent's, which leaves tools out on purpose. */
  isNarrowed?: boolean;
  /** Whether every subagent that `task` can start has this gate too. */
  reachesSubagents?: boolean;
}

const SEAL = Symbol("callseal.seal");

/** Notes that `front`, a middleware or tool node, is `seal`'s. A copy of it, whose hooks may differ, is not. */
export function registerSeal<Front extends object>(seal: SealContext, front: Front): Front {
  return Object.defineProperty(front, SEAL, { value: seal });
}

export function sealBehind(front: unknown): SealContext | undefined {
  return Object(front)[SEAL];
}
