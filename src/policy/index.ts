export { isPublicAddress } from "./address.js";
export type { Charge, Decision, DecisionReason } from "./decision.js";
export { findUndeclared, misnamedArguments } from "./declared.js";
export { type CompiledPolicy, loadPolicy, validateToolPolicy } from "./load.js";
export type { Rule } from "./rule.js";
export type { GrantOffer } from "./terms.js";
export type { Condition, Limit, Policy, Risk, ToolPolicy, Verdict } from "./types.js";
