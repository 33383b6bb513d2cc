import { type StructuredToolInterface, tool } from "@langchain/core/tools";
import { z } from "zod";
import type { CallSecrets } from "../content/secrets/call-secrets.js";
import { callOf } from "../langchain/tool/running.js";
import { resolvingHandles, withPolicy } from "../langchain/tool/with-policy.js";
import type { Rule, ToolPolicy } from "../policy/index.js";
import type { Content } from "../runners/content.js";
import { PAGE_BYTES } from "./text.js";

export interface Call {
  rule: Rule;
  secrets: CallSecrets;
  signal: AbortSignal | undefined;
  /** How many bytes of content one reply can hold without being cut. */
  room: number;
}

export const pathField = z.string().describe("Relative to the workspace's root");
export const offsetField = z.int().min(0).default(0).describe("Where to continue, as the last reply says");

/** A tool that takes its reach from the rule that governs the call, and so runs only through a seal. */
export function builtin<Shape extends z.ZodRawShape>(fields: {
  name: string;
  description: string;
  args: Shape;
  policy: ToolPolicy;
  /** The tool is given handles, and passes them to `secrets.resolve` once it knows where they are going. */
  resolvesHandles?: boolean;
  run(args: z.output<z.ZodObject<Shape>>, call: Call): Promise<Content>;
}): StructuredToolInterface {
  const { name, description, args, policy, run } = fields;
  const governed = async (parsed: unknown, config: { signal?: AbortSignal }): Promise<Content> => {
    const { rule, secrets } = callOf(name, config);
    const room = Math.min(PAGE_BYTES, Math.ceil(rule.maxOutputBytes / 2));
    return run(parsed as never, { rule, secrets, signal: config.signal, room });
  };
  const made = tool(governed, { name, description, schema: z.object(args as z.ZodRawShape) });
  return withPolicy(fields.resolvesHandles ? resolvingHandles(made) : made, policy);
}
