// The least isolation that each kind of tool gets. A policy can only raise it.

import type { Runner, ToolKind, ToolPolicy } from "../types.js";
import { type Decision, denial } from "./decision.js";

/** `external` is as weak as `inProcess` here: the tool's own code still runs on this machine. */
const STRENGTH: Record<Runner, number> = { inProcess: 0, external: 0, process: 1, sandbox: 2, container: 3 };

export function runnerOf({ risk, runner = "inProcess" }: ToolPolicy, kind: ToolKind): Runner {
  if (kind === "closure") return runner;
  const least = kind === "command" || risk === "code_exec" || risk === "destructive" ? "sandbox" : "process";
  return STRENGTH[runner] > STRENGTH[least] ? runner : least;
}

export const isJail = (runner: Runner): boolean => STRENGTH[runner] >= STRENGTH.sandbox;

/** Whether the policy alone puts the tool in a sandbox, whatever its kind. */
export function isSandboxed({ risk, runner }: ToolPolicy): boolean {
  return runner === "sandbox" || (risk === "code_exec" && (runner === undefined || runner === "process"));
}

/** A closure can only run in the process that holds it. */
export function closureDenial({ risk, runner = "inProcess" }: ToolPolicy): Decision | undefined {
  const advice = "Define it with isolatedTool";
  if (STRENGTH[runner] > 0) {
    return denial(
      "runner_unavailable",
      `This tool cannot leave the process for the ${runner} runner. ${advice}.`,
    );
  }
  if (risk !== "code_exec" || runner === "external") return undefined;
  return denial(
    "runner_unavailable",
    `This tool runs code, which is not allowed in process. ${advice}, or set runner: "external" if it has its own remote sandbox.`,
  );
}
