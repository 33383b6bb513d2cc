import { realpathSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { CallsealError, messageOf } from "../../errors.js";
import { type ToolFields, workTool } from "./work-tool.js";

export interface IsolatedToolFields extends ToolFields {
  /** A JavaScript or TypeScript file, by URL or path, whose default export is `(args, context) => result`. */
  module: string | URL;
}

const FIELDS = ["name", "description", "schema", "module", "policy"];

function invalid(problem: string): CallsealError {
  return new CallsealError("invalid_option", `isolatedTool ${problem}`);
}

function locate(module: string | URL): string {
  try {
    const file = realpathSync(String(module).startsWith("file:") ? fileURLToPath(module) : module);
    if (statSync(file).isFile()) return file;
    throw new Error(`${file} is not a file.`);
  } catch (error) {
    throw invalid(`needs "module" to be a file's URL or path. ${messageOf(error)}`);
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
  const unknown = Object.keys(Object(fields)).find((name) => !FIELDS.includes(name));
  if (unknown) throw invalid(`has no field "${unknown}". It takes: ${FIELDS.join(", ")}.`);
  if (typeof fields?.name !== "string" || fields.name === "") throw invalid('needs a "name".');
  if (typeof fields.schema !== "object" || !fields.schema) throw invalid('needs a "schema".');
  return workTool(fields, { kind: "module", file: locate(fields.module) });
}
