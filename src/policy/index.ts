export { isPublicAddress } from "./decide/address.js";
export type { ArgumentRefusal, CheckedValue } from "./decide/confine.js";
export type { Charge, Decision, DecisionReason } from "./decide/decision.js";
export { pathGuard } from "./decide/paths.js";
export type { GrantOffer } from "./decide/terms.js";
export type { Destination } from "./decide/untrusted.js";
export { type CheckedUrl, type Hosts, type UrlGuard, urlChecker } from "./decide/urls.js";
export { findUndeclared, misnamedArguments } from "./load/declared.js";
export { type CompiledPolicy, loadPolicy, validateToolPolicy } from "./load/load.js";
export { memberLookup, OTHER_TYPE, UNDECLARED } from "./load/members.js";
export type { Rule } from "./rule.js";
export type { Facts, RuleResult } from "./rules/facts.js";
export { decideAwaiting } from "./rules/rules.js";
export type {
  Condition,
  Limit,
  Policy,
  PolicyRule,
  Risk,
  RuleInput,
  Runner,
  Seen,
  ToolKind,
  ToolPolicy,
  User,
  Verdict,
} from "./types.js";
