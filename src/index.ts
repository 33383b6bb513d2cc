export { CallsealError, type CallsealErrorCode } from "./errors.js";
export type { ApprovalRequest } from "./gate/call.js";
export type { RefusalCode } from "./gate/refusal.js";
export type { ApprovalInterrupt } from "./langchain/pause.js";
export { withPolicy } from "./langchain/with-policy.js";
export type { SealOptions } from "./options.js";
export type { Condition, Limit, Policy, Risk, ToolPolicy, Verdict } from "./policy/index.js";
export { type CheckResult, createSeal, type Seal } from "./seal.js";
export { createSecuredAgent } from "./secured-agent.js";
