import type { CallSecrets } from "../content/secrets/call-secrets.js";
import { CallsealError } from "../errors.js";
import { standIn } from "./tool/with-policy.js";

const RESOLVES_HANDLES = Symbol.for("callseal.resolvesHandles");
// Keyed, like the rule, by the signal that the gate makes for each run.
const bound = new WeakMap<AbortSignal, CallSecrets>();

export function bindSecrets(signal: AbortSignal, secrets: CallSecrets): void {
  bound.set(signal, secrets);
}

/** The secrets of the call for which a tool was given `config`. */
export function secretsOf(config: { signal?: AbortSignal | undefined } | undefined): CallSecrets {
  const secrets = config?.signal && bound.get(config.signal);
  if (secrets) return secrets;
  throw new CallsealError("gate_bypassed", "This tool runs only through a seal.");
}

/** A copy of `tool` that is given handles, and passes them to `secretsOf(config).resolve` itself. */
export function resolvingHandles<Tool extends object>(tool: Tool): Tool {
  return standIn(tool, { [RESOLVES_HANDLES]: true });
}

export function resolvesHandles(tool: object): boolean {
  return Reflect.get(tool, RESOLVES_HANDLES) === true;
}
