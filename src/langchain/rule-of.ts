import type { Rule } from "../policy/index.js";

// Keyed by the signal that the gate makes for each run, which no state, context or config can name beforehand.
const rules = new WeakMap<AbortSignal, Rule>();

export function bindRule(signal: AbortSignal, rule: Rule): void {
  rules.set(signal, rule);
}

/** The rule under which the gate is running the tool that was given `config`. Undefined outside a gate. */
export function ruleOf(config: { signal?: AbortSignal } | undefined): Rule | undefined {
  return config?.signal && rules.get(config.signal);
}
