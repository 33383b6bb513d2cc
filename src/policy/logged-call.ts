import type { JsonObject } from "../verify/canonical.js";
import type { Role } from "./roles.js";
import type { Risk, ToolKind, Verdict } from "./types.js";

/** Enough of a call to learn a policy from it, or to judge it again. */
export interface LoggedCall {
  /** Redacted and bounded. */
  args: JsonObject;
  /** The arguments that were masked or left out. An empty name stands for any of them. */
  inexact?: string[];
  /** What the policy alone said, before untrusted content, limits or people. */
  verdict: Verdict;
  kind?: ToolKind;
  /** What the tool's policy, if it had one, said of it. */
  risk?: Risk;
  roles?: Record<string, Role>;
}

export function omitted(text: string): string {
  return `<${text.length} characters left out>`;
}

/** Whether the argument `name`, or anything around or inside it, differs from what was sent. */
export function isInexact({ inexact = [] }: LoggedCall, name: string): boolean {
  const plain = `${name.replaceAll(".*", "")}.`;
  return inexact.some((each) => each === "" || plain.startsWith(`${each}.`) || each.startsWith(plain));
}
