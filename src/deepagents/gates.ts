// The middleware of one agent in the family. All share the seal's gate, and so its limits, budget and log.
import type { AgentMiddleware } from "langchain";
import { ruleFor } from "../gate/check/admit.js";
import { createGateMiddleware } from "../langchain/middleware.js";
import type { SealContext } from "../langchain/seal-context.js";
import { registerSeal } from "../langchain/seal-context.js";
import { checkTools } from "../langchain/start-up.js";
import type { GuardableTool } from "../langchain/tool/run-tool.js";
import { describeTool, withMaskTerms } from "../langchain/tool/with-policy.js";
import { denial } from "../policy/decide/decision.js";
import type { Rule } from "../policy/index.js";
import { isGlob } from "../policy/load/globs.js";
import { commandTools } from "../tools/commands.js";
import { judgingEachFile } from "./each-file.js";
import { type Files, textIn } from "./files.js";
import { cutIfUnsaved, withRoomToSave } from "./long-results.js";
import { narrowed, type Rules, type SubagentPolicy } from "./narrow.js";
import { hasOwnEntry } from "./ready-policy.js";
import { withSingleSlashes, withVirtualPaths } from "./workspace.js";

export interface Family {
  seal: SealContext;
  home: string;
  files: Files;
}

export interface Member {
  name: string;
  policy?: SubagentPolicy;
}

const NO_POLICY = denial("no_policy", "This agent has no policy for this tool. Use another tool.");

function withRules(seal: SealContext, { policy }: Member, rule: Rules): SealContext {
  return {
    ...seal,
    isNarrowed: policy !== undefined,
    policy: {
      ...seal.policy,
      ...(policy && { entries: new Set(Object.keys(policy.tools ?? {}).filter((name) => !isGlob(name))) }),
      rule,
      decide: (tool, args, attached, kind, facts) =>
        rule(tool, attached, kind)?.decide(args, facts) ?? NO_POLICY,
    },
  };
}

/** An entry that drops what a ready policy confines fails now, rather than at its tool's first call. */
export function checkEntries({ seal, files }: Family): void {
  for (const [name, attached] of files.ready) ruleFor(seal.policy, { name, kind: "closure", attached });
}

/** For an agent whose tools are all its author's, whatever their names. */
export function compiledGate({ seal, home }: Family, member: Member): AgentMiddleware {
  const rules = narrowed(seal.policy.rule, member, { home, ready: new Map() });
  return registerSeal(seal, createGateMiddleware(withRules(seal, member, rules)));
}

/** For an agent to which deepagents adds its own tools, beside the `declared` ones. */
export function deepGate(
  { seal, home, files }: Family,
  member: Member,
  declared: readonly object[],
): AgentMiddleware {
  const { root, ready } = files;
  const asWritten: Rules = (tool, attached, kind, alias) =>
    seal.policy.rule(tool, ready.get(tool) ?? attached, kind, alias);
  const withReady: Rules = (tool, ...rest) => {
    const rule = asWritten(tool, ...rest);
    return rule && withRoomToSave(tool, rule);
  };
  const rules = narrowed(withReady, member, { home, ...files });
  const deep = { ...seal, reachesSubagents: true };
  const onFiles: Rules = (tool, attached, kind, alias) => {
    const rule = rules(tool, attached, kind, alias);
    return rule && (root === undefined ? withSingleSlashes(tool, rule) : withVirtualPaths(root, tool, rule));
  };
  const ownRule = (tool: string): Rule | undefined =>
    !seal.gate.observes && (member.policy || hasOwnEntry(seal.policy, ready, tool))
      ? onFiles(tool)
      : undefined;
  const execute = root && commandTools(root).find(({ name }) => name === "execute");
  const guarded = (tool: GuardableTool, runtime: object): object => {
    if (tool.name === "task") return withMaskTerms(tool, { forwardsMasks: true });
    if (root === undefined && (tool.name === "write_file" || tool.name === "edit_file"))
      return withMaskTerms(tool, {
        readTarget: ({ file_path }) => textIn(files, runtime, String(file_path)),
      });
    return execute && tool.name === "execute" ? execute : judgingEachFile(tool, ownRule);
  };

  const asRun: SealContext["asRun"] = (tool) => (execute && tool.name === "execute" ? execute : tool);
  const own = withRules({ ...deep, asRun }, member, onFiles);
  if (!member.policy) for (const name of ready.keys()) seal.readyTools.set(name, own);
  checkTools(own, declared);
  const gate = createGateMiddleware(own);
  const { wrapModelCall, wrapToolCall } = gate as Required<AgentMiddleware>;
  return registerSeal<AgentMiddleware>(deep, {
    ...gate,
    wrapModelCall(request, handler) {
      const ruleOf = (name: string): Rule | undefined => {
        const tool = request.tools.find((each) => each.name === name) as { name: string } | undefined;
        const { attached, kind, alias } = describeTool(tool ?? { name });
        return asWritten(name, attached, kind, alias);
      };
      const messages = request.messages.map((message) => cutIfUnsaved(message, ruleOf));
      return wrapModelCall({ ...request, messages }, handler);
    },
    wrapToolCall(request, handler) {
      const { tool, runtime } = request;
      return wrapToolCall(
        { ...request, tool: tool && (guarded(tool as GuardableTool, runtime) as never) },
        handler,
      );
    },
  });
}
