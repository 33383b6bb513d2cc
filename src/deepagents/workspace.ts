// A real folder, which deepagents shows to the model as "/".
import { existsSync, lstatSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import { FilesystemBackend } from "deepagents";
import { CallsealError } from "../errors.js";
import { denial } from "../policy/decide/decision.js";
import { pathGuard, type Rule } from "../policy/index.js";
import { entriesUnder, whyUnchangeable } from "./read-only.js";
import { PATH_ARGUMENTS, WRITERS } from "./ready-policy.js";

const onDisk = (root: string, path: string): string => `${root}${sep}${path.replace(/^\/+/, "")}`;

const virtual = (root: string, location: string): string =>
  `/${relative(root, location).replaceAll(sep, "/")}`;

/** Makes a file tool's rule judge the place on disk that a virtual path stands for. `root` is a real path. */
export function withVirtualPaths(root: string, tool: string, rule: Rule): Rule {
  const name = PATH_ARGUMENTS.get(tool);
  if (!name) return rule;
  return {
    ...rule,
    decide(args, facts) {
      const given: unknown = Object(args)[name] ?? (name === "path" ? "/" : undefined);
      if (typeof given !== "string") return rule.decide(args, facts);
      const decision = rule.decide({ ...Object(args), [name]: onDisk(root, given) }, facts);
      if (!decision.args) return decision;
      const location = String(decision.args[name]);
      const readOnly =
        WRITERS.includes(tool) && whyUnchangeable(root, onDisk(root, given), tool === "delete");
      if (readOnly) return denial("path_protected", readOnly);
      const checked = virtual(root, location);
      // Deleting a symlink must remove the link, and not what it points to.
      return { ...decision, args: { ...decision.args, [name]: tool === "delete" ? given : checked } };
    },
  };
}

/** For any other backend. Some read "//a" as "/a", which a condition would not. */
export function withSingleSlashes(tool: string, rule: Rule): Rule {
  const name = PATH_ARGUMENTS.get(tool);
  if (!name) return rule;
  return {
    ...rule,
    decide: (args, facts) =>
      /\/\//.test(Object(args)[name])
        ? denial("invalid_path", `"${name}" must not have two slashes in a row.`)
        : rule.decide(args, facts),
  };
}

type Result<Method extends "ls" | "glob" | "grep" | "write" | "uploadFiles" | "downloadFiles"> = ReturnType<
  FilesystemBackend[Method]
>;

/**
 * The gate judges where a search starts, and not what deepagents reads and saves by itself: memory, skills,
 * long results and history. This keeps all of those from what is out of reach.
 */
export class WorkspaceBackend extends FilesystemBackend {
  /** deepagents offers `execute` only if the backend has an `id` and that method. */
  readonly id = "callseal";
  readonly #root: string;
  readonly #inReach: (path: string) => boolean;

  constructor(root: string, [home, policyFile]: readonly string[]) {
    super({ rootDir: root, virtualMode: true });
    const check = pathGuard({ root, home, policyFile, readOnly: true });
    this.#root = root;
    this.#inReach = (path) => "given" in check(onDisk(root, path));
  }

  /** A glob can climb out of the root. What it finds there comes back under a path that names nothing inside. */
  #shown<Found extends { path: string }>(found: Found[] | undefined): Found[] | undefined {
    return found?.filter(({ path }) => existsSync(onDisk(this.#root, path)) && this.#inReach(path));
  }

  #writable(path: string): boolean {
    return this.#inReach(path) && !whyUnchangeable(this.#root, onDisk(this.#root, path), false);
  }

  /** The files that deleting `path` would remove. */
  filesAt(path: string): string[] {
    const entry = resolve(onDisk(this.#root, path));
    const stats = lstatSync(entry, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return stats?.isFile() ? [path] : [];
    return [...entriesUnder(entry)].flatMap(([location, found]) =>
      found.isFile() ? virtual(this.#root, location) : [],
    );
  }

  execute(): never {
    throw new CallsealError("gate_bypassed", "A command runs only through the execute tool.");
  }

  override async ls(...args: Parameters<FilesystemBackend["ls"]>): Result<"ls"> {
    const result = await super.ls(...args);
    return { ...result, files: this.#shown(result.files) };
  }

  override async glob(...args: Parameters<FilesystemBackend["glob"]>): Result<"glob"> {
    const result = await super.glob(...args);
    return { ...result, files: this.#shown(result.files) };
  }

  override async grep(...args: Parameters<FilesystemBackend["grep"]>): Result<"grep"> {
    const result = await super.grep(...args);
    return { ...result, matches: this.#shown(result.matches) };
  }

  override async write(path: string, content: string): Result<"write"> {
    return this.#writable(path)
      ? super.write(path, content)
      : { error: `${path} leads to a protected place.` };
  }

  override async uploadFiles(files: [string, Uint8Array][]): Result<"uploadFiles"> {
    const results: Awaited<Result<"uploadFiles">> = [];
    for (const [path, content] of files) {
      if (this.#writable(path)) results.push(...(await super.uploadFiles([[path, content]])));
      else results.push({ path, error: "permission_denied" });
    }
    return results;
  }

  override async downloadFiles(paths: string[]): Result<"downloadFiles"> {
    const results = await super.downloadFiles(paths);
    return results.map(({ path, ...read }) =>
      this.#inReach(path) ? { path, ...read } : { path, content: null, error: "permission_denied" },
    );
  }
}
