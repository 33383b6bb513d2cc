// What the references in a JSON Schema lead to.
import { unescape as percentDecode } from "node:querystring";
import { isRecord, ownValue } from "../../verify/arguments.js";

/** The address of a schema that has no `$id`. It is only compared, never fetched. */
const NO_ADDRESS = "schema:/root";
const REFERENCES = ["$ref", "$dynamicRef", "$recursiveRef"];
/** These hold sample values, where an `id` names nothing. */
const VALUES = new Set(["const", "default", "enum", "examples"]);
const MAPS = new Set(["$defs", "definitions", "properties", "patternProperties", "dependentSchemas"]);

function resolve(reference: unknown, base: string): [document: string, fragment: string] | undefined {
  if (typeof reference !== "string") return undefined;
  if (reference.startsWith("#")) return [base, reference.slice(1)];
  if (!URL.canParse(reference, base)) return undefined;
  const [document = "", fragment = ""] = new URL(reference, base).href.split("#");
  return [document, fragment];
}

function followPointer(document: unknown, pointer: string): unknown {
  const steps = pointer
    .split("/")
    .slice(1)
    .map((step) => percentDecode(step).replaceAll("~1", "/").replaceAll("~0", "~"));
  return steps.reduce(
    (node, step) => (Array.isArray(node) ? node[Number(step)] : ownValue(node, step)),
    document,
  );
}

/** For each part of `root` that refers to others, those others. One in another document is undefined. */
export function referencesIn(root: object): Map<object, unknown[]> {
  const named = new Map<string, object>([[`${NO_ADDRESS}#`, root]]);
  const bases = new Map<Record<string, unknown>, string>();

  function index(schema: unknown, outer: string): void {
    if (Array.isArray(schema)) for (const part of schema) index(part, outer);
    if (!isRecord(schema) || bases.has(schema)) return;
    const id = resolve(schema.$id ?? schema.id, outer);
    const base = id?.[0] ?? outer;
    bases.set(schema, base);
    for (const anchor of [id?.[1], schema.$anchor, schema.$dynamicAnchor])
      if (typeof anchor === "string") named.set(`${base}#${anchor}`, schema);
    for (const [keyword, part] of Object.entries(schema))
      if (!VALUES.has(keyword)) index(MAPS.has(keyword) ? Object.values(part ?? {}) : part, base);
  }

  function targetOf(reference: unknown, base: string): unknown {
    const [document, fragment = ""] = resolve(reference, base) ?? [];
    if (!fragment.startsWith("/")) return named.get(`${document}#${fragment}`);
    // zod gives a definition an `id`, yet its pointers still start at the root.
    return (
      followPointer(named.get(`${document}#`), fragment) ??
      (document === base ? followPointer(root, fragment) : undefined)
    );
  }

  index(root, NO_ADDRESS);
  const targets = new Map<object, unknown[]>();
  for (const [schema, base] of bases) {
    const found = REFERENCES.filter((key) => key in schema).map((key) => targetOf(schema[key], base));
    if (found.length > 0) targets.set(schema, found);
  }
  return targets;
}
