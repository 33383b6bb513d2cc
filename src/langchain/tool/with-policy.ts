import { type ToolPolicy, validateToolPolicy } from "../../policy/index.js";

const ATTACHED_POLICY = Symbol.for("callseal.policy");

/**
 * Gives a copy of `tool` that carries its own policy. An entry under its exact name in the seal's policy wins.
 *
 * ```ts
 * const search = withPolicy(searchTool, { risk: "read", cache: true });
 * ```
 */
export function withPolicy<Tool extends { name: string }>(tool: Tool, policy: ToolPolicy): Tool {
  validateToolPolicy(policy, tool.name);
  return standIn(tool, { [ATTACHED_POLICY]: policy });
}

export function attachedPolicy(tool: object): ToolPolicy | undefined {
  return (tool as { [ATTACHED_POLICY]?: ToolPolicy })[ATTACHED_POLICY];
}

/** Acts as `tool` does, but for `overrides`. The tool's own code still runs on the original, private fields and all. */
export function standIn<Tool extends object>(tool: Tool, overrides: object): Tool {
  const { _call } = tool as { _call?: (...args: unknown[]) => unknown };
  const own = Object.assign(Object.create(tool), _call && { _call: _call.bind(tool) }, overrides);
  return new Proxy(own, { get: (_own, key) => Reflect.get(Object.hasOwn(own, key) ? own : tool, key) });
}
