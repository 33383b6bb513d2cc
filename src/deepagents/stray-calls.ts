// Nothing shows at start-up that a function node calls a tool. But a tool tells its callbacks before it runs.
import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import { mergeConfigs, type RunnableConfig } from "@langchain/core/runnables";
import { CallsealError } from "../errors.js";
import { currentCaller } from "../gate/run/caller.js";
import { namespaceOf } from "../langchain/internals.js";

export interface Invokable {
  invoke(state: unknown, config: RunnableConfig): Promise<unknown>;
}

/** A namespace lists `node:task` for each level, and a bare number for a node's later subgraphs. */
function nodesIn(namespace: unknown): string[] {
  return String(namespace ?? "")
    .split("|")
    .filter((level) => !/^\d*$/.test(level))
    .map((level) => level.replace(/:.*/, ""));
}

class StrayCalls extends BaseCallbackHandler {
  readonly name = "callseal-stray-calls";
  override readonly raiseError = true;
  override readonly awaitHandlers = true;
  readonly isGuarded: (namespace: unknown) => boolean;

  constructor(isGuarded: (namespace: unknown) => boolean) {
    super();
    this.isGuarded = isGuarded;
  }

  override handleToolStart(
    ...[, , , , , metadata]: Parameters<Required<BaseCallbackHandler>["handleToolStart"]>
  ): void {
    if (this.isGuarded(metadata?.langgraph_checkpoint_ns)) return;
    throw new CallsealError(
      "gate_bypassed",
      `The subagent's node "${metadata?.langgraph_node}" called a tool with no gate, so the tool did not run. ` +
        "Its author must run all of its tools in seal.toolNode(tools).",
    );
  }
}

/** `graph`, in which a tool starts only in one of `gateNodes`, or inside a tool that did. */
export function withToolsOnlyIn(gateNodes: readonly string[][], graph: Invokable): Invokable {
  return {
    invoke(state, config) {
      const task = currentCaller();
      const depth = nodesIn(namespaceOf(config)).length;
      const handler = new StrayCalls((namespace) => {
        const nodes = nodesIn(namespace).slice(depth);
        return (
          currentCaller() !== task || gateNodes.some((path) => path.every((node, at) => node === nodes[at]))
        );
      });
      return graph.invoke(state, mergeConfigs(config, { callbacks: [handler] }));
    },
  };
}
