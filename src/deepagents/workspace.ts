// A real folder, which deepagents shows to the model as "/".
import { relative, sep } from "node:path";
import { FilesystemBackend } from "deepagents";
import { CallsealError } from "../errors.js";
import { denial } from "../policy/decision.js";
import { pathGuard, type Rule } from "../policy/index.js";
import { whyReadOnly } from "../tools/files/locate.js";
import { PATH_ARGUMENTS, WRITERS } from "./ready-policy.js";

const onDisk = (root: string, path: string): string => `${root}${sep}${path.replace(/^\/+/, "")}`;

/** Makes a file tool's rule judge the place on disk that a virtual path stands for. `root` is a real path. */
export function withVirtualPaths(root: string, tool: string, rule: Rule): Rule {
  const name = PATH_ARGUMENTS.get(tool);
  if (!name) return rule;
  return {
    ...rule,
    decide(args) {
      const given: unknown = Object(args)[name] ?? (name === "path" ? "/" : undefined);
      if (typeof given !== "string") return rule.decide(args);
      const decision = rule.decide({ ...Object(args), [name]: onDisk(root, given) });
      if (!decision.args) return decision;
      const location = String(decision.args[name]);
      const readOnly = WRITERS.includes(tool) && whyReadOnly(root, location);
      if (readOnly) return denial("path_protected", readOnly);
      const checked = `/${relative(root, location).replaceAll(sep, "/")}`;
      // Deleting a symlink must remove the link, and not what it points to.
      return { ...decision, args: { ...decision.args, [name]: tool === "delete" ? given : checked } };
    },
  };
}

type Listing<Method extends "ls" | "glob" | "grep"> = ReturnType<FilesystemBackend[Method]>;

/** The gate judges where a search starts. This keeps what is out of reach from its results. */
export class WorkspaceBackend extends FilesystemBackend {
  /** deepagents offers `execute` only if the backend has an `id` and that method. */
  readonly id = "callseal";
  readonly #inReach: (found: { path: string }) => boolean;

  constructor(root: string, [home, policyFile]: readonly string[]) {
    super({ rootDir: root, virtualMode: true });
    const check = pathGuard({ root, home, policyFile, readOnly: true });
    this.#inReach = ({ path }) => "given" in check(onDisk(root, path));
  }

  execute(): never {
    throw new CallsealError("gate_bypassed", "A command runs only through the execute tool.");
  }

  override async ls(...args: Parameters<FilesystemBackend["ls"]>): Listing<"ls"> {
    const result = await super.ls(...args);
    return { ...result, files: result.files?.filter(this.#inReach) };
  }

  override async glob(...args: Parameters<FilesystemBackend["glob"]>): Listing<"glob"> {
    const result = await super.glob(...args);
    return { ...result, files: result.files?.filter(this.#inReach) };
  }

  override async grep(...args: Parameters<FilesystemBackend["grep"]>): Listing<"grep"> {
    const result = await super.grep(...args);
    return { ...result, matches: result.matches?.filter(this.#inReach) };
  }
}
