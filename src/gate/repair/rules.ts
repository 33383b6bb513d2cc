import type { Repair } from "../../audit/events.js";
import type { Rule } from "../../policy/index.js";

/** Fixed weights, not measured odds: the more a rule assumes about what the model meant, the lower. */
const CONFIDENCE = {
  fence: 0.99,
  trailing_comma: 0.99,
  coercion: 0.98,
  single_quotes: 0.97,
  python_literal: 0.97,
  unquoted_key: 0.97,
  comment: 0.95,
  function_call: 0.92,
  prose: 0.9,
};
const NEEDED_BEYOND_READS = 0.85;

export type RepairRule = keyof typeof CONFIDENCE;

export function repairOf(rules: readonly RepairRule[]): Repair | undefined {
  if (rules.length === 0) return undefined;
  const product = rules.reduce((confidence, rule) => confidence * CONFIDENCE[rule], 1);
  return { rules: [...rules], confidence: Math.floor(product * 1000) / 1000 };
}

/** Why a repair is not enough for this tool, if it is not. */
export function doubtAbout(rules: readonly RepairRule[], rule: Rule | undefined): string | undefined {
  const confidence = repairOf(rules)?.confidence ?? 1;
  if (confidence >= NEEDED_BEYOND_READS || rule?.risk === "read") return undefined;
  return `Repair (${rules.join(", ")}) has confidence ${confidence}, and this tool needs ${NEEDED_BEYOND_READS}.`;
}
