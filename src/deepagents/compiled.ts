// A subagent that arrives already built: it is rebuilt with the gate, or has it already, or is refused.
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { type AnyAgentMiddleware, createAgent } from "langchain";
import { CallsealError } from "../errors.js";
import { guardBehind } from "../langchain/guard-behind.js";
import { compiledGate, type Family, type Member } from "./gates.js";

const DEEP_MIDDLEWARE = ["FilesystemMiddleware", "subAgentMiddleware"];

export function unguardable({ name }: Member, why: string): CallsealError {
  return new CallsealError("invalid_option", `The subagent "${name}" cannot be guarded: ${why}`);
}

/** What each node runs, in subgraphs too. */
function stepsOf(graph: unknown): unknown[] {
  const nodes = Object.values<{ runnable: unknown }>(Object(graph).builder?.nodes ?? {});
  return nodes.flatMap(({ runnable }) => [Object(runnable).func, runnable, ...stepsOf(runnable)]);
}

const runsToolsItself = (step: unknown): boolean =>
  step instanceof ToolNode || Array.isArray(Object(step).tools);

export function guardedRunnable(family: Family, member: Member, runnable: unknown): unknown {
  const { options, graph } = Object(runnable);
  const isAgent = Boolean(options?.model && graph);
  const parts: unknown[] = isAgent ? (options.middleware ?? []) : stepsOf(runnable);
  const guards = parts.flatMap((part) => guardBehind(part) ?? []);
  if (guards.some(({ gate }) => gate !== family.guard.gate)) {
    throw unguardable(member, "it has another seal, with other limits. Give both agents the same seal.");
  }
  if (isAgent && !guards.some(({ reachesSubagents }) => reachesSubagents)) {
    const others = (parts as AnyAgentMiddleware[]).filter((part) => !guardBehind(part));
    if (others.some(({ name }) => DEEP_MIDDLEWARE.includes(name))) {
      throw unguardable(
        member,
        "it has a backend or subagents of its own. Build it with createSecuredDeepAgent.",
      );
    }
    const rebuilt = createAgent({ ...options, middleware: [...others, compiledGate(family, member)] });
    return rebuilt.withConfig(graph.config ?? {});
  }
  if (guards.length === 0 || (!isAgent && parts.some(runsToolsItself))) {
    throw unguardable(member, "build it with createAgent, or run all of its tools in seal.toolNode(tools).");
  }
  if (member.policy) {
    throw unguardable(member, 'its gate is already built in, so "policy" cannot narrow it. Leave that out.');
  }
  return runnable;
}
