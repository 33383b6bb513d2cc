// What a tool carries for the gate, and how the gate reads it.
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { type InferInteropZodOutput, isZodSchemaV4 } from "@langchain/core/utils/types";
import { type $ZodTypes, type JSONSchema, toJSONSchema } from "zod/v4/core";
import type { MaskTerms } from "../../content/secrets/call-secrets.js";
import { invalidOption } from "../../errors.js";
import type { ToolDescription } from "../../gate/check/admit.js";
import { type Policy, type Risk, type ToolPolicy, validateToolPolicy } from "../../policy/index.js";
import type { ArgumentName } from "../../policy/types.js";
import type { IsolatedJob } from "../../runners/job.js";

const ATTACHED_POLICY = Symbol.for("callseal.policy");
const RESOLVES_HANDLES = Symbol.for("callseal.resolvesHandles");
const MASK_TERMS = Symbol.for("callseal.maskTerms");
/** What a runner is to run in the tool's place. */
export const JOB: unique symbol = Symbol.for("callseal.work");
/** The most risk that any policy can allow the tool. */
export const RISK_CEILING: unique symbol = Symbol.for("callseal.riskCeiling");
/** What a policy calls the tool, if the model knows it by another name. */
export const POLICY_NAME: unique symbol = Symbol.for("callseal.policyName");

interface Carried {
  [POLICY_NAME]?: string;
  [ATTACHED_POLICY]?: ToolPolicy;
  [RESOLVES_HANDLES]?: true;
  [MASK_TERMS]?: MaskTerms;
  [JOB]?: IsolatedJob;
  [RISK_CEILING]?: Risk;
}

type Parsed<Tool> = Tool extends { schema: infer Schema }
  ? Extract<InferInteropZodOutput<Schema>, Record<string, unknown>>
  : never;

/** What a tool's zod schema gives. With any other kind of schema, nothing is known. */
// biome-ignore lint/suspicious/noExplicitAny: only the policy's author then knows the arguments.
export type ArgumentsOf<Tool> = [Parsed<Tool>] extends [never] ? any : Parsed<Tool>;

type NameIn<Tool> = ArgumentName<ArgumentsOf<Tool>> | `${ArgumentName<ArgumentsOf<Tool>>}?`;

/** A policy whose entries are globs, or the names of `Tool`s. */
export interface PolicyFor<Tool extends { name: string }> extends Omit<Policy, "tools"> {
  tools?: { readonly [Each in Tool as Each["name"]]?: ToolPolicy<ArgumentsOf<Each>, NameIn<Each>> } & {
    readonly [glob: `${string}*${string}`]: ToolPolicy;
  };
}

/**
 * Gives `policy` back. A tool or an argument that it misspells does not compile.
 *
 * ```ts
 * const policy = definePolicy([transfer], { tools: { transfer: { risk: "write", autoApprove: (args) => args.amount < 100 } } });
 * ```
 */
export function definePolicy<Tools extends readonly { name: string }[]>(
  tools: Tools,
  policy: NoInfer<PolicyFor<Tools[number]>>,
): Policy {
  if (!Array.isArray(tools) || typeof policy !== "object" || policy === null)
    throw invalidOption("definePolicy takes a list of tools, and then a policy.");
  return policy as Policy;
}

/**
 * Gives a copy of `tool` that carries its own policy. An entry under its exact name in the seal's policy wins.
 *
 * ```ts
 * const search = withPolicy(searchTool, { risk: "read", cache: true });
 * ```
 */
export function withPolicy<Tool extends { name: string }, Given extends string = never>(
  tool: Tool,
  // Names that are typed only as `string`, as in a policy kept in a variable, are checked at start-up.
  policy: ToolPolicy<NoInfer<ArgumentsOf<Tool>>, string extends Given ? Given : NoInfer<NameIn<Tool>>>,
): Tool;
export function withPolicy<Tool extends { name: string }>(tool: Tool, policy: ToolPolicy): Tool {
  validateToolPolicy(policy, tool.name);
  return standIn(tool, { [ATTACHED_POLICY]: policy });
}

/** A copy of `tool` that is given handles, and passes them to its call's `secrets.resolve` itself. */
export function resolvingHandles<Tool extends object>(tool: Tool): Tool {
  return standIn(tool, { [RESOLVES_HANDLES]: true });
}

export function withMaskTerms<Tool extends object>(tool: Tool, terms: MaskTerms): Tool {
  return standIn(tool, { [MASK_TERMS]: terms });
}

export const maskTermsOf = (tool: object): MaskTerms | undefined => (tool as Carried)[MASK_TERMS];
export const attachedPolicy = (tool: object): ToolPolicy | undefined => (tool as Carried)[ATTACHED_POLICY];
export const resolvesHandles = (tool: object): boolean => (tool as Carried)[RESOLVES_HANDLES] === true;
/** Undefined for an ordinary tool, whose code is a closure. */
export const jobOf = (tool: object): IsolatedJob | undefined => (tool as Carried)[JOB];

export function describeTool(tool: { name: string }): ToolDescription {
  const kind = jobOf(tool)?.kind ?? "closure";
  return {
    name: tool.name,
    kind,
    attached: attachedPolicy(tool),
    ceiling: (tool as Carried)[RISK_CEILING],
    alias: (tool as Carried)[POLICY_NAME],
  };
}

const ANYTHING = {};
const inputSchemas = new WeakMap<object, object>();

/** zod leaves an object open in JSON Schema if it accepts extras, even when it then strips them. */
function closeIfStripping({
  zodSchema,
  jsonSchema,
}: {
  zodSchema: $ZodTypes;
  jsonSchema: JSONSchema.BaseSchema;
}): void {
  const { def } = zodSchema._zod;
  if (def.type === "object" && !def.catchall) jsonSchema.additionalProperties = false;
}

/** What a tool accepts, as JSON Schema. LangChain's own conversion would close a schema that allows extras. */
export function inputSchemaOf(schema: object): object {
  if (typeof schema === "boolean") return ANYTHING;
  let converted = inputSchemas.get(schema);
  if (!converted) {
    converted = isZodSchemaV4(schema)
      ? toJSONSchema(schema as never, { io: "input", unrepresentable: "any", override: closeIfStripping })
      : (toJsonSchema(schema as never) as object);
    inputSchemas.set(schema, converted);
  }
  return converted;
}

/** Acts as `tool` does, but for `overrides`. The tool's own code still runs on the original, private fields and all. */
export function standIn<Tool extends object>(tool: Tool, overrides: object): Tool {
  const { _call } = tool as { _call?: (...args: unknown[]) => unknown };
  const own = Object.assign(Object.create(tool), _call && { _call: _call.bind(tool) }, overrides);
  return new Proxy(own, { get: (_own, key) => Reflect.get(Object.hasOwn(own, key) ? own : tool, key) });
}
