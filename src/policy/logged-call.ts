import { isRecord } from "../verify/arguments.js";
import type { JsonObject } from "../verify/canonical.js";
import { isNameable, type Role } from "./roles.js";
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

/** A field of a tool's results. An empty `field` is the whole result. */
export interface Source {
  tool: string;
  field: string;
  /** `field` with a keyed hash in place of each name, as `freeText` has it. */
  id: string;
}

/** Where one value of an argument came from. */
export interface ValueFlow {
  argument: string;
  /**
   * `self` is the user's id. The user wrote a `name` as one, and a `word` only in passing, which is enough for a
   * look-up's key. The schema lists a `choice`.
   */
  given?: "self" | "name" | "word" | "choice";
  /** Indexes into `sources`. */
  from: number[];
}

/** What observe mode adds to a call's record. It holds no value, of an argument or of a result. */
export interface Flow {
  values: ValueFlow[];
  sources: Source[];
  /** Whether the seal knew the call's user. */
  hasUser: boolean;
  /** The arguments that the policy in force took for destinations. */
  destinations: string[];
  /** The ids of the fields of its own result that held free text. `**` stands for all. */
  freeText?: string[];
}

/** Each value in the arguments that is no list or object, under the name that a policy would give it. */
export function namedLeaves(value: unknown, name = ""): [string, unknown][] {
  if (Array.isArray(value)) return value.flatMap((item) => namedLeaves(item, name));
  if (!isRecord(value)) return [[name, value]];
  return Object.entries(value).flatMap(([key, member]) =>
    isNameable(key) ? namedLeaves(member, name ? `${name}.${key}` : key) : [],
  );
}

export function omitted(text: string): string {
  return `<${text.length} characters left out>`;
}

/** Whether the argument `name`, or anything around or inside it, differs from what was sent. */
export function isInexact({ inexact = [] }: LoggedCall, name: string): boolean {
  const plain = `${name.replaceAll(".*", "")}.`;
  return inexact.some((each) => each === "" || plain.startsWith(`${each}.`) || each.startsWith(plain));
}
