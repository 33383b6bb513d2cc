// The gate judges the path that a call names. grep, glob and delete reach the files under it, which are judged here.
import { AsyncLocalStorage } from "node:async_hooks";
import {
  type AnyBackendProtocol,
  adaptBackendProtocol,
  applyGrepMaxCount,
  type BackendProtocolV2,
  StateBackend,
} from "deepagents";
import type { GuardableTool } from "../langchain/tool/run-tool.js";
import { callOf } from "../langchain/tool/running.js";
import { standIn } from "../langchain/tool/with-policy.js";
import type { Rule } from "../policy/index.js";
import { PATH_ARGUMENTS } from "./ready-policy.js";
import { WorkspaceBackend } from "./workspace.js";

/** For each such tool, the calls of other tools that do the same to one file. */
const SAME_ON_ONE_FILE: ReadonlyMap<string, [tool: string, otherArguments: object][]> = new Map([
  ["grep", [["read_file", { offset: 0, limit: 1 }]]],
  ["delete", [["write_file", { content: "" }]]],
  ["glob", []],
]);
const HURDLE = { allow: 0, agent: 0, passkey: 1, deny: 2 } as const;

type MayReach = (path: string) => boolean;
/** Undefined for a tool of which the user's policies say nothing. */
type OwnRules = (tool: string) => Rule | undefined;

const running = new AsyncLocalStorage<MayReach | undefined>();

/** A file is out of reach if naming it would be denied, or would take a passkey that this call did not. */
function reachOf(rules: OwnRules, asRun: Rule, tool: string, args: object): MayReach | undefined {
  const cleared = Math.min(HURDLE[asRun.decide(args).verdict], HURDLE.passkey);
  const checks = [[tool, args] as const, ...(SAME_ON_ONE_FILE.get(tool) ?? [])].flatMap(([name, others]) => {
    const [rule, argument] = [rules(name), PATH_ARGUMENTS.get(name) as string];
    if (!rule) return [];
    return (path: string) => HURDLE[rule.decide({ ...others, [argument]: path }).verdict] <= cleared;
  });
  return checks.length > 0 ? (path) => checks.every((passes) => passes(path)) : undefined;
}

export function judgingEachFile(tool: GuardableTool, rules: OwnRules): GuardableTool {
  if (!SAME_ON_ONE_FILE.has(tool.name)) return tool;
  const _call: GuardableTool["_call"] = (args, runManager, config) =>
    running.run(reachOf(rules, callOf(tool.name, config).rule, tool.name, args as object), () =>
      tool._call(args, runManager, config),
    );
  return standIn(tool, { _call });
}

function within<Found extends { path: string }>(
  mayReach: MayReach,
  found: Found[] | undefined,
): Found[] | undefined {
  const reached = new Set([...new Set(found?.map(({ path }) => path))].filter(mayReach));
  return found?.filter(({ path }) => reached.has(path));
}

/** A backend does not say whether `path` is a file, so one with nothing under it counts as one. */
async function filesAt(backend: BackendProtocolV2, path: string): Promise<string[]> {
  const { files = [], error } = await backend.ls(path);
  if (error && !error.includes("not a directory")) throw new Error(error);
  const found: string[][] = files.length === 0 ? [[path]] : [];
  for (const entry of files) found.push(entry.is_dir ? await filesAt(backend, entry.path) : [entry.path]);
  return found.flat();
}

function judgedMethods(given: AnyBackendProtocol, mayReach: MayReach): Partial<BackendProtocolV2> {
  const backend = adaptBackendProtocol(given);
  const { delete: remove } = backend;
  return {
    async glob(pattern, path) {
      const result = await backend.glob(pattern, path);
      return { ...result, files: within(mayReach, result.files) };
    },
    // Capped afterwards, or the note that it was cut would tell of matches that are left out.
    async grep(pattern, path, glob, maxCount) {
      const all = await backend.grep(pattern, path, glob, null);
      return applyGrepMaxCount({ result: { ...all, matches: within(mayReach, all.matches) }, maxCount });
    },
    delete:
      remove &&
      (async (path) => {
        const files = given instanceof WorkspaceBackend ? given.filesAt(path) : await filesAt(backend, path);
        const kept = files.find((file) => !mayReach(file));
        if (kept === undefined) return remove(path);
        return {
          error: `Nothing was deleted: the policy of delete or write_file keeps ${JSON.stringify(kept)}.`,
        };
      }),
  };
}

function judged(backend: AnyBackendProtocol): AnyBackendProtocol {
  const mayReach = running.getStore();
  if (!mayReach) return backend;
  return { ...adaptBackendProtocol(backend), ...judgedMethods(backend, mayReach) };
}

/** `backend`, which keeps a tool from `judgingEachFile` to the files that it may reach. */
export function withEachFileJudged(
  backend: unknown = (runtime: never) => new StateBackend(runtime),
): unknown {
  if (typeof backend === "function") return async (runtime: unknown) => judged(await backend(runtime));
  const current = (): object => judged(backend as AnyBackendProtocol);
  return new Proxy(backend as object, {
    has: (_, key) => key in current(),
    get(_, key): unknown {
      const holder = current();
      const member: unknown = Reflect.get(holder, key);
      return typeof member === "function" && key !== "constructor" ? member.bind(holder) : member;
    },
  });
}
