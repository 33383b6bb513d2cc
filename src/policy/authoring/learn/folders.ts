import { statSync } from "node:fs";
import { posix } from "node:path";
import type { ArgumentCheck } from "../../decide/confine.js";
import type { Tests } from "../../types.js";

const MAX_GLOBS = 200;

const ID_OR_DATE = /\d{3}|^\d+$|^[\da-f]{8}/i;

/** A name such as 1042 or 2024-05 stands for the next one too. */
const patternOf = (path: string): string =>
  path
    .split("/")
    .map((name, depth) =>
      // At the top, a wildcard would match every other folder.
      ID_OR_DATE.test(name) ? (depth > 0 ? "*" : escaped(name).replace(/\d+/g, "[0-9]*")) : escaped(name),
    )
    .join("/");
const escaped = (name: string): string => name.replace(/[\\*?[\]{}()!@+|^$~"]/g, "\\$&");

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
    const glob = alone ? patternOf(path.judged) : `${patternOf(folder)}/*`;
    const tree = folder === "." ? glob : `${patternOf(folder.replace(/\/.*/s, ""))}/**`;
    if (this.#exact.size <= MAX_GLOBS) this.#exact.add(glob);
    if (this.#trees.size <= MAX_GLOBS) this.#trees.add(tree);
  }

  tests(): Tests | undefined {
    const globs = [this.#exact, this.#trees].find(({ size }) => size > 0 && size <= MAX_GLOBS);
    return globs && { glob: [...globs].sort() };
  }
}
