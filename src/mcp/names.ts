import { createHash } from "node:crypto";

/**
 * A name that every provider accepts: up to 64 letters, digits, `_` and `-`. Any other gains a hash of itself, so
 * `notes.list` and `notes/list` stay apart, and neither depends on what else the server offers.
 */
export function portableName(name: string): string {
  if (/^[\w-]{1,64}$/.test(name)) return name;
  const hash = createHash("sha256").update(name).digest("hex").slice(0, 8);
  return `${name.replace(/[^\w-]+/g, "_").slice(0, 55)}_${hash}`;
}
