import { statSync } from "node:fs";
import { posix } from "node:path";
import type { ArgumentCheck } from "../../decide/confine.js";
import type { Tests } from "../../types.js";

const MAX_GLOBS = 200;

const literal = (path: string): string => path.replace(/[\\*?[\]{}()!@+|^$~"]/g, "\\$&");

/** The folders that hold every path of one argument. */
export class Folders {
  readonly #guard: ArgumentCheck;
  readonly #exact = new Set<string>();
  /** For when there are too many folders to list: the top-level ones. */
  readonly #trees = new Set<string>();

  constructor(guard: ArgumentCheck) {
    this.#guard = guard;
  }

  add(value: unknown): void {
    const path = this.#guard(value);
    if ("reason" in path) return;
    const folder = posix.dirname(path.judged);
    // A wildcard beside a folder, or in the root, would match other folders too.
    const alone = folder === "." || statSync(path.given, { throwIfNoEntry: false })?.isDirectory();
    const glob = alone ? literal(path.judged) : `${literal(folder)}/*`;
    const tree = folder === "." ? glob : `${literal(folder.replace(/\/.*/s, ""))}/**`;
    if (this.#exact.size <= MAX_GLOBS) this.#exact.add(glob);
    if (this.#trees.size <= MAX_GLOBS) this.#trees.add(tree);
  }

  tests(): Tests | undefined {
    const globs = [this.#exact, this.#trees].find(({ size }) => size > 0 && size <= MAX_GLOBS);
    return globs && { glob: [...globs].sort() };
  }
}
