import { isPlainObject } from "../check/arguments.js";

interface Schema {
  type?: string | string[];
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  prefixItems?: Schema[];
  items?: Schema;
}

/** A nullable value has one real branch. Any other union leaves open what the schema asks for. */
function soleBranch(schema: Schema | undefined): Schema | undefined {
  const branches = schema?.anyOf?.filter(({ type }) => type !== "null");
  return branches?.length === 1 ? branches[0] : schema;
}

function fromText(text: string, type: Schema["type"]): unknown {
  const types = Array.isArray(type) ? type : [type];
  if (types.includes("string")) return text;
  if (types.includes("boolean") && (text === "true" || text === "false")) return text === "true";
  const value = Number(text);
  if (String(value) !== text || !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) return text;
  return types.includes("number") || (types.includes("integer") && Number.isInteger(value)) ? value : text;
}

/** Turns "5" into 5 where the schema asks and the text could be had back. With no change, gives `value` itself. */
export function coerce(value: unknown, given: Schema | undefined): unknown {
  const schema = soleBranch(given);
  if (!schema) return value;
  if (typeof value === "string") return fromText(value, schema.type);
  if (Array.isArray(value)) {
    const items = value.map((item, index) => coerce(item, schema.prefixItems?.[index] ?? schema.items));
    return items.some((item, index) => !Object.is(item, value[index])) ? items : value;
  }
  if (!isPlainObject(value) || !schema.properties) return value;
  const changed = Object.entries(schema.properties)
    .map(([key, property]) => [key, coerce(value[key], property)] as const)
    .filter(([key, item]) => !Object.is(item, value[key]));
  return changed.length > 0 ? { ...value, ...Object.fromEntries(changed) } : value;
}
