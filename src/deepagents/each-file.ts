// The gate judges the path that a call names. grep, glob and delete reach the files under it, which are judged here.

import {
  type AnyBackendProtocol,
  adaptBackendProtocol,
  applyGrepMaxCount,
  type BackendProtocolV2,
  StateBackend,
} from "deepagents";
import { factsOf } from "../gate/decide/decide.js";
import type { RunningTool } from "../gate/run/caller.js";
import type { GuardableTool } from "../langchain/tool/run-tool.js";
import { runningAs } from "../langchain/tool/running.js";
import { standIn } from "../langchain/tool/with-policy.js";
import { AsyncSlot } from "../platform/async-slot.js";
import { decideAwaiting, type Rule } from "../policy/index.js";
import { PATH_ARGUMENTS } from "./ready-policy.js";
import { WorkspaceBackend } from "./workspace.js";

/** For each such tool, the calls of other tools that do the same to one file. */
const SAME_ON_ONE_FILE: ReadonlyMap<string, [tool: string, otherArguments: object][]> = new Map([
  ["grep", [["read_file", { offset: 0, limit: 1 }]]],
  ["delete", [["write_file", { content: "" }]]],
  ["glob", []],
]);
const FILES_AT_ONCE = 8;
const HURDLE = { allow: 0, agent: 0, confirm: 1, passkey: 2, deny: 3 } as const;

type MayReach = (path: string) => Promise<boolean>;
/** Undefined for a tool of which the user's policies say nothing. */
type OwnRules = (tool: string) => Rule | undefined;

const running = new AsyncSlot<MayReach | undefined>();

/** A file is out of reach if naming it would be denied, or would take an answer that this call did not. */
async function reachOf(
  rules: OwnRules,
  { call, taint }: RunningTool,
  args: object,
): Promise<MayReach | undefined> {
  const { tool } = call;
  const facts = factsOf(taint);
  // Another tool's rule reads that tool's arguments.
  const hurdleOf = async (rule: Rule, given: object, declares = facts.declares): Promise<number> =>
    HURDLE[(await decideAwaiting((known) => rule.decide(given, known), { ...facts, declares })).verdict];
  const checks = [[tool, args] as const, ...(SAME_ON_ONE_FILE.get(tool) ?? [])].flatMap(([name, others]) => {
    const [rule, argument] = [rules(name), PATH_ARGUMENTS.get(name) as string];
    if (!rule) return [];
    const declares = name === tool ? facts.declares : (key: string) => key === argument || key in others;
    return (path: string) => hurdleOf(rule, { ...others, [argument]: path }, declares);
  });
  if (checks.length === 0) return undefined;
  const asRun = await hurdleOf(call.rule, args);
  // The call has begun, so a rule that now denies it shows nothing of what a person cleared.
  const cleared = asRun === HURDLE.deny ? HURDLE.allow : asRun;
  return async (path) => {
    for (const hurdleAt of checks) if ((await hurdleAt(path)) > cleared) return false;
    return true;
  };
}

export function judgingEachFile(tool: GuardableTool, rules: OwnRules): GuardableTool {
  if (!SAME_ON_ONE_FILE.has(tool.name)) return tool;
  const _call: GuardableTool["_call"] = async (args, runManager, config) =>
    running.run(await reachOf(rules, runningAs(tool.name, config), args as object), () =>
      tool._call(args, runManager, config),
    );
  return standIn(tool, { _call });
}

/** A few at a time, since a rule may ask the application's database about each. */
async function outOfReach(mayReach: MayReach, paths: Iterable<string>): Promise<Set<string>> {
  const [queue, kept] = [new Set(paths).values(), new Set<string>()];
  const judge = async (): Promise<void> => {
    for (const path of queue) if (!(await mayReach(path))) kept.add(path);
  };
  await Promise.all(Array.from({ length: FILES_AT_ONCE }, judge));
  return kept;
}

async function within<Found extends { path: string }>(
  mayReach: MayReach,
  found: Found[] | undefined,
): Promise<Found[] | undefined> {
  const kept = await outOfReach(mayReach, found?.map(({ path }) => path) ?? []);
  return found?.filter(({ path }) => !kept.has(path));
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
      return { ...result, files: await within(mayReach, result.files) };
    },
    // Capped afterwards, or the note that it was cut would tell of matches that are left out.
    async grep(pattern, path, glob, maxCount) {
      const all = await backend.grep(pattern, path, glob, null);
      return applyGrepMaxCount({
        result: { ...all, matches: await within(mayReach, all.matches) },
        maxCount,
      });
    },
    delete:
      remove &&
      (async (path) => {
        const files = given instanceof WorkspaceBackend ? given.filesAt(path) : await filesAt(backend, path);
        const [kept] = await outOfReach(mayReach, files);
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
