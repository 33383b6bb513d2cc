import type { DynamicStructuredTool } from "@langchain/core/tools";
import { CallsealError } from "../errors.js";
import type { GuardableTool } from "../langchain/tool/run-tool.js";
import { callOf } from "../langchain/tool/running.js";
import { POLICY_NAME, RISK_CEILING, standIn } from "../langchain/tool/with-policy.js";
import { exceeds, type Risk } from "../policy/types.js";
import { portableName } from "./names.js";
import type { McpToolInfo } from "./open.js";
import { type McpResult, readable } from "./result.js";
import type { ServerSecrets } from "./secrets.js";
import type { ServerSessions } from "./session.js";

/** The client has a time limit of its own. The gate's must pass first, because it reports an unknown outcome. */
const CLIENT_GRACE_MS = 1000;

/** A server is believed when it says that its tool is dangerous, and never when it says that one is safe. */
export function admitsMoreThan(ceiling: Risk | undefined, { annotations }: McpToolInfo): boolean {
  const { readOnlyHint, destructiveHint } = annotations;
  if (destructiveHint === true) return exceeds("destructive", ceiling);
  return readOnlyHint === false && exceeds("write", ceiling);
}

/** `tool`, which now runs only behind a gate that protects `home`, and under a rule within `ceiling`. */
export function behindGate(
  tool: DynamicStructuredTool,
  ceiling: Risk | undefined,
  home: string,
  secrets: ServerSecrets,
  sessions: ServerSessions,
): DynamicStructuredTool {
  const name = portableName(tool.name);
  const _call: GuardableTool["_call"] = async (args, runManager, config) => {
    const { rule, secrets: ofCall } = callOf(name, config);
    if (!rule.protectedPaths.includes(home)) {
      throw new CallsealError("invalid_option", 'Give connectMcp the same "home" as the seal.');
    }
    // The gate has denied this already, unless it only observes.
    if (exceeds(rule.risk, ceiling)) {
      throw new CallsealError(
        "forbidden",
        `This tool's risk, ${rule.risk}, is above its server's maxRisk, ${ceiling}. It did not run.`,
      );
    }
    secrets.add(ofCall.vault.known.map(({ value }) => value));
    const metadata = {
      ...config?.metadata,
      timeoutMs: Math.min(rule.timeoutMs + CLIENT_GRACE_MS, 2 ** 31 - 1),
    };
    try {
      const result = await sessions.call(tool.name, (live) => {
        // The gate may have given up while the server was starting.
        config?.signal?.throwIfAborted();
        return (live as unknown as GuardableTool)._call(args, runManager, { ...config, metadata });
      });
      return secrets.tokens.mask(readable(result as McpResult));
    } catch (error) {
      throw secrets.tokens.mask(error);
    }
  };
  const renamed = name !== tool.name && { name, [POLICY_NAME]: tool.name };
  return standIn(tool, { _call, [RISK_CEILING]: ceiling, ...renamed });
}
