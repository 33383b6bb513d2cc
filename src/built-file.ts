import { join } from "node:path";
import { fileURLToPath } from "node:url";

/**
 * The path of a file in `dist/`. A module cannot find one from its own URL, since the build decides where
 * its code goes. This one is shared by several entry points, and so always lies in `dist/chunks/`.
 */
export function builtFile(path: string): string {
  return join(fileURLToPath(import.meta.url), "../..", path);
}
