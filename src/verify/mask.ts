import { isRecord } from "./arguments.js";
import type { Json } from "./canonical.js";

const MAX_DEPTH = 64;
const SENSITIVE = /apikey|authorization|cookie|credential|passwd|password|privatekey|secret|token/;

/** "X-Api-Key" becomes "xapikey". */
export function foldName(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

export function isSensitiveKey(key: string): boolean {
  return SENSITIVE.test(foldName(key));
}

/** A copy with `[redacted]` under each secret-named key, and `[depth-limited]` past `maxDepth`. */
export function maskByKey(value: Json, maxDepth = MAX_DEPTH): Json {
  if (maxDepth <= 0) return "[depth-limited]";
  if (Array.isArray(value)) return value.map((item) => maskByKey(item, maxDepth - 1));
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      key,
      isSensitiveKey(key) ? "[redacted]" : maskByKey(item, maxDepth - 1),
    ]),
  );
}
