// What a tool's schema makes of arguments, without invoking the tool, which would tell its callbacks and tracers.
import { interopParse, interopParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import { messageOf } from "../../errors.js";
import { acceptedBy, withDropped } from "./provider-arguments.js";
import { invalidArguments, problemsWith } from "./schema-errors.js";

type Tool = Parameters<typeof acceptedBy>[0];

const CHANGING = ["transform", "pipe", "lazy", "ZodPipeline", "ZodLazy"];

function hasTransform(part: unknown, met: Set<unknown>): boolean {
  if (typeof part !== "object" || part === null || met.has(part)) return false;
  met.add(part);
  if (Array.isArray(part)) return part.some((item) => hasTransform(item, met));
  const definition: Record<string, unknown> | undefined = Object(part)._zod?.def ?? Object(part)._def;
  if (!definition) return false;
  const { type, typeName, effect } = Object(definition);
  if (CHANGING.includes(typeName ?? type) || (effect && effect.type !== "refinement")) return true;
  // Reading `defaultValue` would call the application's function.
  const keys = Object.keys(definition).filter((key) => key !== "defaultValue");
  const inner = [...keys.map((key) => definition[key]), ...Object.values(Object(part).shape ?? {})];
  return hasTransform(inner, met);
}

/** Whether a zod schema may give `argument` another form than it takes, or add it. */
export function mayTransform(schema: object, argument: string): boolean {
  const { shape } = Object(schema);
  return hasTransform(shape ? shape[argument] : schema, new Set());
}

function refusalFor(error: unknown): Error {
  const { issues } = Object(error) as { issues?: { message: string; path: PropertyKey[] }[] };
  const lines = issues?.map(({ message, path }) => `${path.join(".") || "The arguments"}: ${message}`);
  return invalidArguments(lines ?? [messageOf(error)]);
}

function validated(tool: Tool, args: unknown): unknown {
  const problems = problemsWith(args, acceptedBy(tool));
  if (problems.length > 0) throw invalidArguments(problems);
  return args;
}

/** Throws a `Refusal` if the schema does not take them. */
export function parseNow(tool: Tool, args: unknown): unknown {
  if (!isInteropZodSchema(tool.schema)) return validated(tool, args);
  try {
    return withDropped(tool, args, interopParse(tool.schema, args));
  } catch (error) {
    // Only `explain` can wait for an async schema. What JSON Schema can say of it is checked.
    if (!Object(error).issues && /async|promise/i.test(messageOf(error))) return validated(tool, args);
    throw refusalFor(error);
  }
}

export async function parse(tool: Tool, args: unknown): Promise<unknown> {
  if (!isInteropZodSchema(tool.schema)) return validated(tool, args);
  try {
    return withDropped(tool, args, await interopParseAsync(tool.schema, args));
  } catch (error) {
    throw refusalFor(error);
  }
}
