// Where an agent's files live, and the ready policy that is right for that place.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { getCurrentTaskInput } from "@langchain/langgraph";
import {
  adaptBackendProtocol,
  CompositeBackend,
  FilesystemBackend,
  StateBackend,
  StoreBackend,
} from "deepagents";
import { isInstance } from "../builds.js";
import { CallsealError } from "../errors.js";
import { realLocation } from "../policy/decide/paths.js";
import type { CompiledPolicy } from "../policy/index.js";
import { type CommandReach, reachPolicy } from "../tools/commands.js";
import { DELEGATING, hasOwnEntry, IN_GRAPH, inWorkspace, type ReadyPolicy } from "./ready-policy.js";
import { WorkspaceBackend } from "./workspace.js";

export interface Files {
  backend: unknown;
  ready: ReadyPolicy;
  /** The workspace's real path, if the files are on disk. */
  root?: string;
}

export function workspaceAt(given: unknown): string {
  if (typeof given === "string" && statSync(given, { throwIfNoEntry: false })?.isDirectory()) {
    return realLocation(resolve(given));
  }
  throw new CallsealError(
    "invalid_option",
    'The option "workspaceRoot" must be the path of a folder that exists.',
  );
}

function partsOf(backend: unknown): unknown[] {
  if (!isInstance(backend, CompositeBackend)) return [backend];
  const { default: rest, routes } = Object(backend);
  return [rest, ...Object.values(routes)].flatMap(partsOf);
}

/** A CompositeBackend holds plain copies of its parts. This mark survives in those on disk, and in nested composites. */
const ON_DISK = Symbol.for("deepagents.realpath");

function refuseThisMachine(backend: unknown): void {
  if (!partsOf(backend).some((part) => isInstance(part, FilesystemBackend) || ON_DISK in Object(part)))
    return;
  throw new CallsealError(
    "invalid_option",
    "FilesystemBackend and LocalShellBackend reach this machine with no sandbox, and a nested " +
      "CompositeBackend may hide one. " +
      'In place of "backend", give workspaceRoot: "./folder".',
  );
}

const staysInGraph = (backend: unknown): boolean =>
  partsOf(backend).every((part) => StateBackend.isInstance(part) || isInstance(part, StoreBackend));

/** The policy is chosen before a factory runs, so what it makes is checked each time. */
function checkedFactory(make: (runtime: unknown) => unknown): (runtime: unknown) => Promise<unknown> {
  return async (runtime) => {
    const backend = await make(runtime);
    refuseThisMachine(backend);
    if (staysInGraph(backend)) return backend;
    throw new CallsealError(
      "invalid_option",
      'A "backend" function may make only a StateBackend or a StoreBackend. Give any other kind as an object.',
    );
  };
}

export function filesOf(
  policy: CompiledPolicy,
  backend: unknown,
  root: string | undefined,
  reach: CommandReach,
): Files {
  if (root !== undefined) {
    if (backend) throw new CallsealError("invalid_option", 'Give either "workspaceRoot" or "backend".');
    const open = inWorkspace(root, false, reach);
    const ready = inWorkspace(
      root,
      ["read_file", "write_file"].some((tool) => hasOwnEntry(policy, open, tool)),
      reach,
    );
    const hidden = policy.rule("grep", ready.get("grep"))?.protectedPaths ?? [];
    return { root, ready, backend: new WorkspaceBackend(root, hidden) };
  }
  const [idle] = Object.keys(reachPolicy(reach));
  if (idle) throw new CallsealError("invalid_option", `The option "${idle}" needs "workspaceRoot".`);
  if (typeof backend === "function") return { backend: checkedFactory(backend as never), ready: IN_GRAPH };
  refuseThisMachine(backend);
  return { backend, ready: backend === undefined || staysInGraph(backend) ? IN_GRAPH : DELEGATING };
}

/** Empty for a file that is missing, or is not text. */
export async function textIn({ backend }: Files, given: object, path: string): Promise<string> {
  try {
    // A middleware is shown only the part of the state that it declares.
    const runtime = { ...given, state: getCurrentTaskInput() };
    const made = typeof backend === "function" ? await backend(runtime) : backend;
    const { data } = await adaptBackendProtocol(made ?? new StateBackend(runtime as never)).readRaw(path);
    const content = data?.content;
    return Array.isArray(content) ? content.join("\n") : typeof content === "string" ? content : "";
  } catch {
    return "";
  }
}
