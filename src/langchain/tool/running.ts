// How a running tool's code finds its call: in the config that the gate hands to it.
import { CallsealError } from "../../errors.js";
import type { Call } from "../../gate/call.js";
import { type RunningTool, runningTool } from "../../gate/run/caller.js";
import { beforeEachStep } from "../graph-steps.js";
import { ambientConfig, type Config, namespaceOf } from "../internals.js";

/** Holds a function, which no client can send, and nothing that copies, masks or stores a config looks into. */
const RUNNING = "__callseal_caller";

type Found = [RunningTool, AbortSignal] | undefined;

/** For the `configurable` of a tool that runs with `signal`. */
export function namingCaller(running: RunningTool, signal: AbortSignal): Record<string, () => Found> {
  return { [RUNNING]: () => [running, signal] };
}

/** The tool that `config` came down from. Unlike the async context, it is the same on every resume and replay. */
export function callerIn(config: Config): RunningTool | undefined {
  return (config?.configurable?.[RUNNING]?.() as Found)?.[0];
}

/** The call for which `tool` was given `config`. Throws outside a gate. */
export function callOf(tool: string, config: Config): Pick<Call, "rule" | "secrets"> {
  return runningAs(tool, config).call;
}

export function runningAs(tool: string, config: Config): RunningTool {
  const [running, signal] = (config?.configurable?.[RUNNING]?.() as Found) ?? [];
  // A graph inside a tool inherits its `configurable`, but has a signal of its own.
  if (running && signal === (config?.signal ?? ambientConfig()?.signal)) return running;
  throw new CallsealError("gate_bypassed", `"${tool}" runs only through a seal.`);
}

/** From now on, notes each tool inside which a graph takes a step, whether or not that graph has a seal. */
export function watchSubagents(): void {
  beforeEachStep("subagents", (config) => {
    const [running, namespace] = [runningTool(), namespaceOf(config)];
    if (running && namespace && !running.call.scope.endsWith(namespace)) running.runsGraph = true;
  });
}
