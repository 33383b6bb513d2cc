import { Validator } from "@langchain/core/utils/json_schema";
import { CallsealError } from "../../errors.js";

export interface Schema {
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  $ref?: string;
  $defs?: Record<string, Schema>;
  /** DeepSeek's own spelling. */
  $def?: Record<string, Schema>;
  [keyword: string]: unknown;
}

const KEPT = [
  "type",
  "description",
  "enum",
  "const",
  "pattern",
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "multipleOf",
  "$ref",
];
const DESCRIBED = ["minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "format", "default"];

const FORMATS = ["email", "hostname", "ipv4", "ipv6", "uuid"];

const MAX_PARTS = 20_000;

const mapValues = (
  schemas: Record<string, Schema>,
  change: (schema: Schema, name: string) => Schema,
): Record<string, Schema> =>
  Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, change(schema, name)]));

/** Closing such a schema would forbid values that the tool needs. */
function isOpen({ type, properties = {}, additionalProperties, anyOf, oneOf, ...rest }: Schema): boolean {
  if (rest.allOf || rest.prefixItems || Array.isArray(rest.items) || rest.patternProperties) return true;
  if (rest.$ref && !/^#(\/\$defs?\/[^/]+)?$/.test(rest.$ref as string)) return true;
  if (!type) return !(anyOf || oneOf || rest.$ref || rest.enum || "const" in rest);
  return Object.keys(properties).length === 0 && Boolean(additionalProperties);
}

function targetOf(reference: string, root: Schema): Schema {
  const [, place, name = ""] = reference.split("/");
  return (reference === "#" ? root : root[place as "$defs" | "$def"]?.[name]) ?? {};
}

function inexpressible(path: string, why: string): CallsealError {
  return new CallsealError(
    "invalid_option",
    `Strict mode cannot express ${path}: ${why}, or turn "strict" off.`,
  );
}

/** The API wants a type on each branch, so a union in a union is spliced in. */
function unionOf(branches: Schema[]): Schema {
  const flat = branches.flatMap((branch) => branch.anyOf ?? [branch]);
  const description = branches.find((branch) => branch.anyOf)?.description;
  const anyOf = [...new Map(flat.map((branch) => [JSON.stringify(branch), branch])).values()];
  return { ...(description && { description }), anyOf };
}

/** `root` in the form that strict mode takes. Optional properties become nullable; limits move into descriptions. */
export function strictSchema(root: Schema, name: string): Schema {
  let parts = 0;

  /** A reference has no type either, so it is written out, unless it leads back to itself. */
  function branch(schema: Schema, path: string, within: string[]): Schema {
    const { $ref, ...rest } = schema;
    if (!$ref || within.includes($ref) || isOpen(schema)) return convert(schema, path, within);
    return branch({ ...targetOf($ref, root), ...rest }, path, [...within, $ref]);
  }

  function convert(schema: Schema, path: string, within: string[]): Schema {
    if (++parts > MAX_PARTS) throw inexpressible(name, `it has over ${MAX_PARTS} parts. Make it smaller`);
    const isObject = [schema.type].flat().includes("object");
    const isEmpty = isObject && schema !== root && Object.keys(schema.properties ?? {}).length === 0;
    if (isOpen(schema) || isEmpty) {
      const why =
        "it takes no record, tuple, intersection, empty object or untyped value. Give it fixed properties";
      throw inexpressible(path, why);
    }
    const strict: Schema = Object.fromEntries(Object.entries(schema).filter(([key]) => KEPT.includes(key)));
    if (FORMATS.includes(schema.format as string)) strict.format = schema.format;
    const limits = DESCRIBED.filter((key) => key in schema && !(key in strict)).map(
      (key) => `${key}: ${JSON.stringify(schema[key])}`,
    );
    if (limits.length > 0) strict.description = `${schema.description ?? ""} (${limits.join(", ")})`.trim();
    const branches = schema.anyOf ?? schema.oneOf;
    if (branches) strict.anyOf = unionOf(branches.map((each) => branch(each, path, within))).anyOf;
    if (schema.items) strict.items = convert(schema.items, `${path}[]`, within);
    for (const place of ["$defs", "$def"] as const) {
      const defined = schema[place];
      if (!defined) continue;
      strict[place] = mapValues(defined, (inner, key) =>
        convert(inner, `${path}.${key}`, [...within, `#/${place}/${key}`]),
      );
    }
    if (!isObject) return strict;
    const properties = mapValues(schema.properties ?? {}, (inner, key) =>
      schema.required?.includes(key)
        ? convert(inner, `${path}.${key}`, within)
        : unionOf([branch(inner, `${path}.${key}`, within), { type: "null" }]),
    );
    return { ...strict, properties, required: Object.keys(properties), additionalProperties: false };
  }

  return convert(root, name, ["#"]);
}

/** The first way in which `value` breaks `schema`. */
export function violation(value: unknown, schema: Schema): string | undefined {
  // The validator writes to the schema that it is given.
  const { errors } = new Validator(structuredClone(schema) as never, "2020-12").validate(value);
  const error = errors.at(-1);
  return error && `${error.instanceLocation}: ${error.error}`;
}

/** Whether `value` fits one part of `root`, whose references still lead from the root. */
function fits(value: unknown, part: Schema, root: Schema): boolean {
  const $id = "https://schema.invalid/root";
  const whole = { ...root, $id, $defs: { ...root.$defs, "callseal-part": part } };
  return !violation(value, { $ref: `${$id}#/$defs/callseal-part`, $defs: { whole } });
}

/** Removes each null that stands for an optional property left out. A null that the schema allows stays. */
export function withoutFillerNulls(value: unknown, schema: Schema, root: Schema = schema): unknown {
  if (typeof value !== "object" || value === null) return value;

  if (schema.$ref) return withoutFillerNulls(value, targetOf(schema.$ref, root), root);
  for (const branch of schema.anyOf ?? schema.oneOf ?? []) {
    const candidate = withoutFillerNulls(value, branch, root);
    if (fits(candidate, branch, root)) return candidate;
  }
  if (Array.isArray(value)) return value.map((item) => withoutFillerNulls(item, schema.items ?? {}, root));
  const entries = Object.entries(value).flatMap(([name, inner]) => {
    const part = schema.properties?.[name];
    if (!part) return [[name, inner]];
    const filler = inner === null && !schema.required?.includes(name) && !fits(null, part, root);
    return filler ? [] : [[name, withoutFillerNulls(inner, part, root)]];
  });
  return Object.fromEntries(entries);
}
