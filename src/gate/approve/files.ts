import { stat } from "node:fs/promises";
import { isAbsolute } from "node:path";
import type { FileState } from "../../service/approvals/views.js";
import { ownValue } from "../../verify/arguments.js";
import type { CheckedCall } from "../call.js";

async function stateOf(argument: string, path: unknown): Promise<FileState[]> {
  if (typeof path !== "string" || !isAbsolute(path)) return [];
  try {
    const found = await stat(path);
    return found.isFile() ? [{ argument, bytes: found.size }] : [];
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOENT" ? [{ argument }] : [];
  }
}

/** What is now at each place that a call may write. Only a policy's `paths` are known to be on this disk. */
export async function filesAtStake(
  { rule }: CheckedCall,
  judgedArgs: unknown,
): Promise<FileState[] | undefined> {
  if (rule.risk === "read") return undefined;
  const states = await Promise.all(
    rule.pathArguments.map((name) => stateOf(name, ownValue(judgedArgs, name))),
  );
  return states.flat().length > 0 ? states.flat() : undefined;
}
