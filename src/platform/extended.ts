/**
 * `{ ...base, ...more }`, for an object that much code will read. On Node 20, a spread that adds keys gives each
 * result a hidden class of its own, so that every later read of a property misses its inline cache.
 * Neither may be parsed JSON: a key named `__proto__` would be assigned, not copied.
 */
export function extended<Base extends object, More extends object>(
  base: Base,
  more: More,
): Omit<Base, keyof More> & More {
  return Object.assign({}, base, more);
}
