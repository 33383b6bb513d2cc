import { Runnable } from "@langchain/core/runnables";
import type { CompiledPolicy } from "../../policy/index.js";
import { printable } from "../../visible.js";

/** The name of a tool that the provider runs on its own servers. Undefined for one whose calls come back to us. */
function providerToolName(tool: object): string | undefined {
  if (Runnable.isRunnable(tool)) return undefined;
  const { name, type } = tool as { name?: string; type?: string };
  const comesBack = type === "function" || type === "custom" || "schema" in tool || "input_schema" in tool;
  return comesBack ? undefined : (name ?? type ?? Object.keys(tool).join("+"));
}

/** Makes a filter for the tools offered to the model. A provider's own tool skips the gate, so it must need none. */
export function providerToolFilter(policy: CompiledPolicy): (tool: object) => boolean {
  const reported = new Set<string>();
  return (tool) => {
    const name = providerToolName(tool);
    if (name === undefined || policy.rule(name)?.unconditional) return true;
    if (!reported.has(name)) {
      reported.add(name);
      process.stderr.write(
        `callseal: "${printable(name)}" runs at the provider, where no call can be checked, so it is withheld. ` +
          'To offer it anyway, give it the policy { risk: "read" }.\n',
      );
    }
    return false;
  };
}
