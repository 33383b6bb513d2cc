// Changes the text and bytes anywhere in a value. Only what changes is copied; the original is never touched.
import { types } from "node:util";

export interface Visitor {
  /** `path` has the keys that lead to the text, and is valid only during the call. */
  text(text: string, path: readonly string[], holder: object | undefined): string;
  key(key: string): string;
  bytes?(bytes: Uint8Array): Uint8Array;
  /** Gives what replaces a part, or undefined to have it visited as usual. */
  instead?: ((part: unknown, path: readonly string[]) => unknown) | undefined;
}

const MAX_DEPTH = 500;
const OPEN = Symbol("open");

const differs = (before: readonly unknown[], after: readonly unknown[]): boolean =>
  after.some((item, index) => !Object.is(item, before[index]));

class Walk {
  foundCycle = false;
  readonly #visitor: Visitor;
  readonly #cutCycles: boolean;
  readonly #path: string[] = [];
  readonly #seen = new Map<object, unknown>();
  #depth = 0;

  constructor(visitor: Visitor, cutCycles: boolean) {
    this.#visitor = visitor;
    this.#cutCycles = cutCycles;
  }

  value(value: unknown, holder?: object): unknown {
    const replaced = this.#visitor.instead?.(value, this.#path);
    if (replaced !== undefined) return replaced;
    if (typeof value === "string") return this.#visitor.text(value, this.#path, holder);
    if (typeof value !== "object" || value === null) return value;
    const seen = this.#seen.get(value);
    if (seen === OPEN) {
      this.foundCycle = true;
      return this.#cutCycles ? "[Circular]" : value;
    }
    if (seen !== undefined) return seen;
    if (this.#depth === MAX_DEPTH) return `[callseal cut what is nested over ${MAX_DEPTH} deep]`;
    this.#seen.set(value, OPEN);
    this.#depth++;
    const result = this.#object(value);
    this.#depth--;
    this.#seen.set(value, result);
    return result;
  }

  #field(key: unknown, value: unknown, holder: object): unknown {
    this.#path.push(typeof key === "string" ? key : "");
    const result = this.value(value, holder);
    this.#path.pop();
    return result;
  }

  #object(value: object): unknown {
    if (types.isUint8Array(value)) return this.#visitor.bytes?.(value) ?? value;
    if (types.isArrayBuffer(value)) {
      const bytes = new Uint8Array(value);
      const changed = this.#visitor.bytes?.(bytes) ?? bytes;
      return changed === bytes ? value : changed.buffer;
    }
    if (ArrayBuffer.isView(value)) return value;
    if (Array.isArray(value) || types.isSet(value)) {
      const items: unknown[] = Array.isArray(value) ? value : [...value];
      const changed = items.map((item) => this.value(item));
      if (!differs(items, changed)) return value;
      return Array.isArray(value) ? changed : new Set(changed);
    }
    if (types.isMap(value)) {
      const changed = Array.from(
        value,
        ([key, item]) => [this.value(key), this.#field(key, item, value)] as const,
      );
      return differs([...value].flat(), changed.flat()) ? new Map(changed) : value;
    }
    return this.#fields(value) ?? this.#hidden(value);
  }

  /** A copy of the same class, if any field changes. */
  #fields(value: object): object | undefined {
    const keys = Object.keys(value);
    if (types.isNativeError(value))
      keys.push(...["message", "stack", "cause", "errors"].filter((key) => key in value));
    let changes: [key: string, renamed: string, item: unknown][] | undefined;
    for (const key of keys) {
      const item = Reflect.get(value, key);
      const changed = this.#field(key, item, value);
      const renamed = this.#visitor.key(key);
      if (Object.is(changed, item) && renamed === key) continue;
      changes ??= [];
      changes.push([key, renamed, changed]);
    }
    if (!changes) return undefined;
    const fields = Object.assign(Object.create(null), Object.getOwnPropertyDescriptors(value));
    for (const [key, renamed, item] of changes) {
      const enumerable = fields[key]?.enumerable ?? false;
      if (renamed !== key) delete fields[key];
      fields[renamed] = { value: item, enumerable, writable: true, configurable: true };
    }
    return Object.create(Object.getPrototypeOf(value), fields);
  }

  /** What an object keeps in private fields is stored and streamed through its `toJSON`. */
  #hidden(value: object): unknown {
    const { toJSON } = value as { toJSON?: unknown };
    if (typeof toJSON !== "function" || Object.keys(value).length > 0) return value;
    const json: unknown = toJSON.call(value);
    const changed = this.value(json);
    return changed === json ? value : changed;
  }
}

export function mapDeep<Value>(value: Value, visitor: Visitor): Value {
  const walk = new Walk(visitor, false);
  const result = walk.value(value);
  // A copy must not lead back to the original.
  return (walk.foundCycle && result !== value ? new Walk(visitor, true).value(value) : result) as Value;
}
