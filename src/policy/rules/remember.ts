// What a policy keeps of a call's result: records for rules to read, and values that count as trusted.
import { isRecord } from "../../verify/arguments.js";
import type { KeyPath } from "../load/problem.js";
import type { ToolPolicy } from "../types.js";
import { compileExpression } from "./cel.js";

const MAX_KEY_LENGTH = 1000;

/** One entry of `remember`. */
export interface Remembering {
  kind: string;
  /** What its expressions read. */
  paths: string[][];
  /** The key, when the arguments alone give it. Undefined when it takes the result, or cannot be worked out. */
  keyOf(args: unknown): string | undefined;
  /** Throws when a key cannot be worked out. */
  recordsIn(args: unknown, result: unknown): [key: string, record: unknown][];
}

/** A key of a record or of a limit's counter. */
export function asKey(value: unknown): string {
  const isKey = typeof value === "string" || typeof value === "bigint" || Number.isFinite(value);
  if (isKey && String(value).length <= MAX_KEY_LENGTH) return String(value);
  throw new Error(`A key must be a number, or text of at most ${MAX_KEY_LENGTH} characters.`);
}

export function compileRemember({ remember = {} }: ToolPolicy, parent: KeyPath): Remembering[] {
  return Object.entries(remember).map(([kind, entry]): Remembering => {
    const keyPath = [...parent, "remember", kind];
    if (typeof entry === "string") {
      const key = compileExpression(entry, ["args", "result"], keyPath);
      return {
        kind,
        paths: key.paths,
        keyOf(args) {
          try {
            return key.reads("result") ? undefined : asKey(key.evaluate({ args }));
          } catch {
            return undefined;
          }
        },
        recordsIn: (args, result) => [[asKey(key.evaluate({ args, result })), result]],
      };
    }
    const each = compileExpression(entry.each, ["args", "result"], [...keyPath, "each"]);
    const key = compileExpression(entry.key, ["args", "result", "item"], [...keyPath, "key"]);
    return {
      kind,
      paths: [...each.paths, ...key.paths],
      keyOf: () => undefined,
      recordsIn(args, result) {
        const items = each.evaluate({ args, result });
        if (typeof items !== "object" || items === null)
          throw new Error('"each" must give a list or an object.');
        return Object.values(items).map((item) => [asKey(key.evaluate({ args, result, item })), item]);
      },
    };
  });
}

/** The text and numbers at a path of `trustedFields`. A name reaches through lists, and `*` covers any item or value. */
export function valuesAt(value: unknown, steps: readonly string[]): string[] {
  const [step, ...rest] = steps;
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, step === "*" ? rest : steps));
  // JSON rounds a longer number, to what may be somebody else's id.
  const isExact = typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (step === undefined) return (typeof value === "string" && value) || isExact ? [String(value)] : [];
  if (!isRecord(value)) return [];
  if (step === "*") return Object.values(value).flatMap((item) => valuesAt(item, rest));
  return Object.hasOwn(value, step) ? valuesAt(value[step], rest) : [];
}
