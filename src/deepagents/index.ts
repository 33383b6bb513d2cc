export { createSecuredDeepAgent, type SecuredDeepAgentOptions, type SecuredSubagent } from "./deep-agent.js";
export type { SubagentPolicy } from "./narrow.js";
