import canonicalize from "canonicalize";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** RFC 8785 canonical JSON. Throws on NaN, infinities, lone surrogates and cycles. */
export function canonicalJson(value: unknown): string {
  const text = canonicalize(value);
  if (text === undefined) throw new TypeError("The value has no JSON form.");
  return text;
}

/** Nothing that was signed lacks a canonical form, so a value without one simply does not match. */
export function ifCanonical<Result>(compute: () => Result): Result | undefined {
  try {
    return compute();
  } catch {
    return undefined;
  }
}
