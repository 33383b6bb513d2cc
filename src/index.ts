export type { Scanner, ScannerFinding } from "./content/scan/index.js";
export type { SecretOption } from "./content/secrets/known.js";
export { CallsealError, type CallsealErrorCode } from "./errors.js";
export type { ConfirmOptions, RejectOptions } from "./gate/approve/confirm.js";
export type { CostReport } from "./gate/budget/report.js";
export type { ApprovalRequest } from "./gate/call.js";
export type { ExplainedStep, Explanation } from "./gate/explain.js";
export type { RefusalCode } from "./gate/refusal.js";
export { type IsolatedToolFields, isolatedTool } from "./langchain/tool/isolated-tool.js";
export type { ApprovalInterrupt } from "./langchain/tool/pause.js";
export { type ArgumentsOf, definePolicy, type PolicyFor, withPolicy } from "./langchain/tool/with-policy.js";
export type { SealOptions } from "./options.js";
export type {
  Condition,
  Limit,
  Policy,
  PolicyRule,
  Risk,
  RuleInput,
  Seen,
  ToolPolicy,
  User,
  Verdict,
} from "./policy/index.js";
export type { ServiceSettings } from "./protocol/client/settings.js";
export type { IsolatedContext } from "./runners/job.js";
export { type CheckResult, createSeal, type Seal } from "./seal.js";
export { createSecuredAgent } from "./secured-agent.js";
export type { ApprovalDecision } from "./service/approvals/decision.js";
export type { Trace, TraceEvent } from "./verify/trace-format.js";
