import { realpathSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { z } from "zod";
import { checkOptions, isObject, isText, option, text } from "../../check-options.js";
import { invalidOption, messageOf } from "../../errors.js";
import { jobTool, type ToolFields } from "./job-tool.js";

export interface IsolatedToolFields extends ToolFields {
  /** A JavaScript or TypeScript file, by URL or path, whose default export is `(args, context) => result`. */
  module: string | URL;
}

const FIELDS = z.strictObject({
  name: text(),
  description: z.unknown().optional(),
  schema: option("a Zod schema or a JSON Schema", isObject),
  module: option("a file's URL or path", (value) => isText(value) || isObject(value)),
  policy: z.unknown().optional(),
});

function locate(module: string | URL): string {
  try {
    const file = realpathSync(String(module).startsWith("file:") ? fileURLToPath(module) : module);
    if (statSync(file).isFile()) return file;
    throw new Error(`${file} is not a file.`);
  } catch (error) {
    throw invalidOption(`isolatedTool needs "module" to be a file's URL or path. ${messageOf(error)}`);
  }
}

/**
 * Makes a tool whose code runs outside this process, where it can be killed. It runs only through a seal.
 *
 * ```ts
 * const resize = isolatedTool({
 *   name: "resize",
 *   description: "Resizes an image.",
 *   schema: z.object({ path: z.string() }),
 *   module: new URL("./resize.ts", import.meta.url),
 *   policy: { risk: "write", paths: ["path"] },
 * });
 * ```
 */
export function isolatedTool(fields: IsolatedToolFields): StructuredToolInterface {
  checkOptions("isolatedTool", FIELDS, fields);
  return jobTool(fields, { kind: "module", file: locate(fields.module) });
}
