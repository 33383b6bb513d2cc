// In a union any branch may declare a name, but zod parses with one branch and drops what that one lacks.
import { memberLookup, OTHER_TYPE, UNDECLARED } from "../../policy/index.js";
import { isPlainObject } from "./arguments.js";

function branchesOf(schema: unknown): unknown[] {
  const { anyOf, oneOf } = Object(schema);
  const branches = anyOf ?? oneOf;
  return Array.isArray(branches) ? branches.flatMap(branchesOf) : [schema];
}

/** False for another branch's tag, as in `kind: "move"`. */
function takes(member: unknown, value: unknown): boolean {
  if (member === OTHER_TYPE) return false;
  const schema = Object(member);
  const values = "const" in schema ? [schema.const] : schema.enum;
  return !Array.isArray(values) || typeof value === "object" || values.includes(value);
}

/**
 * The paths of the arguments that parsing dropped, where no one branch declares all that was given. If one does, a
 * transform dropped them on purpose. A null says nothing, and some models send one for every name.
 */
export function findStripped(root: object, args: unknown, parsedArgs: unknown): string[] {
  const found: string[] = [];

  function visit(schema: unknown, given: unknown, parsed: unknown, path: string): void {
    if (given === parsed || !isPlainObject(schema)) return;
    const memberOf = memberLookup(root);
    if (Array.isArray(given) && Array.isArray(parsed) && given.length === parsed.length) {
      for (const [at, item] of given.entries()) {
        if (typeof item === "object") visit(memberOf(schema, at), item, parsed[at], `${path}[${at}]`);
      }
    }
    if (!isPlainObject(given) || !isPlainObject(parsed)) return;
    const entries = Object.entries(given).filter(([, value]) => value !== null && value !== undefined);
    if (entries.every(([key, value]) => parsed[key] === value)) return;
    const branches = branchesOf(schema).filter((branch) =>
      entries.every(([key, value]) => takes(memberOf(branch, key), value)),
    );
    if (branches.length === 0) return;
    const fits = branches.some((branch) => entries.every(([key]) => memberOf(branch, key) !== UNDECLARED));
    const narrowed = branches.length === 1 ? branches[0] : { anyOf: branches };
    for (const [key, value] of entries) {
      const at = path ? `${path}.${key}` : key;
      if (!fits && !Object.hasOwn(parsed, key)) found.push(at);
      else if (typeof value === "object") visit(memberOf(narrowed, key), value, parsed[key], at);
    }
  }

  visit(root, args, parsedArgs, "");
  return found;
}
