import type { Vault } from "../content/secrets/vault.js";
import type { Gate } from "../gate/gate.js";
import type { CompiledPolicy } from "../policy/index.js";

/** A seal, as one of its middlewares or tool nodes sees it. */
export interface SealContext {
  policy: CompiledPolicy;
  gate: Gate;
  vault: Vault;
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
