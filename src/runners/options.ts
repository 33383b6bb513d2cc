import { z } from "zod";
import { checkOptions, text, wholeNumber } from "../check-options.js";
import { invalidOption } from "../errors.js";
import { MAX_TIMEOUT_MS } from "./capture.js";
import type { ExecOptions, JailOptions } from "./jail.js";

const MAX_OUTPUT_BYTES = 256_000_000;
const PATHS = z.array(text("a path"), "a list of paths").default(() => []);

export const countFrom = (least: number) => wholeNumber(least, 2 ** 22);

export const JAIL_OPTIONS = {
  workspaceRoot: text("a folder's path").optional(),
  readOnly: PATHS,
  hidden: PATHS,
} satisfies Record<keyof JailOptions, z.ZodType>;

const EXEC_OPTIONS = z
  .strictObject({
    stdin: z.string(),
    conversation: z.string(),
    timeoutMs: z.number().positive().max(MAX_TIMEOUT_MS),
    maxOutputBytes: wholeNumber(0, MAX_OUTPUT_BYTES),
    signal: z.unknown(),
  } satisfies Record<keyof ExecOptions, z.ZodType>)
  .partial();

/** Throws, before anything starts, on what no jail can run. */
export function checkExec(command: string, options: ExecOptions): void {
  if (typeof command !== "string" || command.includes("\0")) {
    throw invalidOption("The command must be text with no NUL character.");
  }
  checkOptions("exec", EXEC_OPTIONS, options);
  options.signal?.throwIfAborted();
}
