// The middleware of one agent in the family. All share the seal's gate, and so its limits, budget and log.
import type { AgentMiddleware } from "langchain";
import { registerSeal } from "../langchain/guard-behind.js";
import { createGateMiddleware } from "../langchain/middleware.js";
import { ruleFor } from "../langchain/tool/rule-for.js";
import type { GuardableTool } from "../langchain/tool/run-tool.js";
import { withPolicy } from "../langchain/tool/with-policy.js";
import type { SealContext } from "../langchain/types.js";
import { denial } from "../policy/decide/decision.js";
import type { Rule } from "../policy/index.js";
import { commandTools } from "../tools/commands.js";
import { judgingEachFile } from "./each-file.js";
import type { Files } from "./files.js";
import { maskingLateText } from "./model-calls.js";
import { narrowed, type Rules, type SubagentPolicy } from "./narrow.js";
import { hasOwnEntry } from "./ready-policy.js";
import { withSingleSlashes, withVirtualPaths } from "./workspace.js";

export interface Family {
  guard: SealContext;
  home: string;
  files: Files;
}

export interface Member {
  name: string;
  policy?: SubagentPolicy;
}

const NO_POLICY = denial("no_policy", "This agent has no policy for this tool. Use another tool.");

function gateWith(guard: SealContext, rule: Rules): AgentMiddleware {
  const derived: SealContext = {
    ...guard,
    policy: {
      ...guard.policy,
      rule,
      decide: (tool, args, attached, kind) => rule(tool, attached, kind)?.decide(args) ?? NO_POLICY,
    },
  };
  const gate = createGateMiddleware(derived);
  return guard.reachesSubagents ? maskingLateText(guard, gate) : gate;
}

/** An entry that drops what a ready policy confines fails now, rather than at its tool's first call. */
export function checkEntries({ guard, files }: Family): void {
  for (const [name, policy] of files.ready) ruleFor(guard.policy, withPolicy({ name }, policy));
}

/** For an agent whose tools are all its author's, whatever their names. */
export function compiledGate({ guard, home }: Family, member: Member): AgentMiddleware {
  return registerSeal(
    guard,
    gateWith(guard, narrowed(guard.policy.rule, member, { home, ready: new Map() })),
  );
}

/** For an agent to which deepagents adds its own tools. */
export function deepGate({ guard, home, files }: Family, member: Member): AgentMiddleware {
  const { root, ready } = files;
  const withReady: Rules = (tool, attached, kind) =>
    guard.policy.rule(tool, ready.get(tool) ?? attached, kind);
  const rules = narrowed(withReady, member, { home, ...files });
  const deep = { ...guard, reachesSubagents: true };
  const onFiles: Rules = (tool, attached, kind) => {
    const rule = rules(tool, attached, kind);
    return rule && (root === undefined ? withSingleSlashes(tool, rule) : withVirtualPaths(root, tool, rule));
  };
  const ownRule = (tool: string): Rule | undefined =>
    !guard.gate.observes && (member.policy || hasOwnEntry(guard.policy, ready, tool))
      ? onFiles(tool)
      : undefined;
  const execute = root && commandTools(root).find(({ name }) => name === "execute");
  const guarded = (tool: GuardableTool): object =>
    execute && tool.name === "execute" ? execute : judgingEachFile(tool, ownRule);

  const gate = gateWith(deep, onFiles);
  const { wrapToolCall } = gate as Required<AgentMiddleware>;
  return registerSeal<AgentMiddleware>(deep, {
    ...gate,
    wrapToolCall: (request, handler) =>
      wrapToolCall(
        { ...request, tool: request.tool && (guarded(request.tool as GuardableTool) as never) },
        handler,
      ),
  });
}
