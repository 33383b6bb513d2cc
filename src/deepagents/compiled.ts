// A subagent that arrives already built: it is rebuilt with the gate, or has it already, or is refused.
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { type AnyAgentMiddleware, createAgent } from "langchain";
import { CallsealError } from "../errors.js";
import { sealBehind } from "../langchain/seal-context.js";
import { compiledGate, type Family, type Member } from "./gates.js";
import { type Invokable, withToolsOnlyIn } from "./stray-calls.js";

const DEEP_MIDDLEWARE = ["FilesystemMiddleware", "subAgentMiddleware"];

export function unguardable({ name }: Member, why: string): CallsealError {
  return new CallsealError("invalid_option", `The subagent "${name}" cannot be guarded: ${why}`);
}

interface Step {
  /** The names of the nodes that lead to it. */
  path: string[];
  runs: unknown;
}

/** What each node runs, in subgraphs too. */
function stepsOf(graph: unknown, parents: string[] = []): Step[] {
  const nodes = Object.entries<{ runnable: unknown }>(Object(graph).builder?.nodes ?? {});
  return nodes.flatMap(([name, { runnable }]) => {
    const path = [...parents, name];
    return [{ path, runs: Object(runnable).func }, { path, runs: runnable }, ...stepsOf(runnable, path)];
  });
}

const runsToolsItself = (step: unknown): boolean =>
  !sealBehind(step) && (step instanceof ToolNode || Array.isArray(Object(step).tools));

export function guardedRunnable(family: Family, member: Member, runnable: unknown): unknown {
  const { options, graph } = Object(runnable);
  const isAgent = Boolean(options?.model && graph);
  const steps = isAgent ? [] : stepsOf(runnable);
  const parts: unknown[] = isAgent ? (options.middleware ?? []) : steps.map(({ runs }) => runs);
  const guards = parts.flatMap((part) => sealBehind(part) ?? []);
  if (guards.some(({ gate }) => gate !== family.seal.gate)) {
    throw unguardable(member, "it has another seal, with other limits. Give both agents the same seal.");
  }
  if (isAgent && !guards.some(({ reachesSubagents }) => reachesSubagents)) {
    const others = (parts as AnyAgentMiddleware[]).filter((part) => !sealBehind(part));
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
  const gateNodes = steps.filter(({ runs }) => sealBehind(runs)).map(({ path }) => path);
  return isAgent ? runnable : withToolsOnlyIn(gateNodes, runnable as Invokable);
}
