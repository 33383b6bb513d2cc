import type { ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import type { Command, LangGraphRunnableConfig } from "@langchain/langgraph";
import type { Vault } from "../content/secrets/vault.js";
import type { Gate } from "../gate/gate.js";
import type { CompiledPolicy } from "../policy/index.js";
import type { Place } from "./call-id.js";

export interface SealContext {
  policy: CompiledPolicy;
  gate: Gate;
  vault: Vault;
  /** Whether every subagent that `task` can start has this gate too. */
  reachesSubagents?: boolean;
}

export type Reply = ToolMessage | Command;

export interface GraphCall {
  toolCall: ToolCall;
  tool: { name: string } | undefined;
  place: Place;
  config: LangGraphRunnableConfig | undefined;
}
