// A process can hold several copies of one package. LangChain has an ESM and a CommonJS build, a linked callseal
// has a LangChain of its own, and a hot reload loads callseal again. Each copy has its own classes and variables.

type Class = abstract new (...args: never[]) => unknown;

/** `instanceof`, for any copy of the class. */
export function isInstance<Kind extends Class>(value: unknown, kind: Kind): value is InstanceType<Kind> {
  if (value instanceof kind) return true;
  for (let at = Object.getPrototypeOf(Object(value)); at; at = Object.getPrototypeOf(at)) {
    if (at.constructor?.name === kind.name) return true;
  }
  return false;
}

/** One value for every copy of callseal. Other releases may share it, so a new shape needs a new `name`. */
export function processWide<Value>(name: string, create: () => Value): Value {
  const key = Symbol.for(`callseal.${name}`);
  if (!(key in globalThis)) Object.defineProperty(globalThis, key, { value: create() });
  return Reflect.get(globalThis, key);
}

const wrapped = processWide("wrapped", () => new WeakSet<object>());

/** Replaces methods of `target` with those that `wrap` gives, unless some copy of callseal already has. */
export function wrapOnce<Target extends object>(
  target: Target,
  wrap: (target: Target) => Partial<Target>,
): void {
  if (wrapped.has(target)) return;
  wrapped.add(target);
  for (const [name, value] of Object.entries(wrap(target))) {
    Reflect.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}
