// The user's own repository, as the host runs git on it. This git never looks at the workspace's files.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import type { Readable } from "node:stream";
import { privateFolder } from "../conversations/private-folder.js";
import { entryAt, findProgram, isWithin } from "../paths.js";
import { BASH } from "../shell.js";
import { CannotCross, PRINT_STATE, toLatin1, toText } from "./state.js";

export const MAX_STATE_BYTES = 256 * 2 ** 20;
const TIMEOUT_MS = 300_000;
const MAX_POINTER_BYTES = 8192;
const RUN_NOTHING = { "core.fsmonitor": "false", "core.hooksPath": "/dev/null", "gc.auto": "0" };

function pointerIn(file: string): string | undefined {
  const entry = entryAt(file);
  if (!entry?.isFile() || entry.size > MAX_POINTER_BYTES) return undefined;
  return resolve(
    dirname(file),
    readFileSync(file, "utf8")
      .replace(/^gitdir: /, "")
      .trim(),
  );
}

function run(
  program: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  input: string | Readable,
): Promise<string> {
  const options = { cwd: env.GIT_WORK_TREE ?? "/", env, timeout: TIMEOUT_MS, maxBuffer: MAX_STATE_BYTES };
  return new Promise((done, fail) => {
    const { stdin } = execFile(program, args, { ...options, encoding: "latin1" }, (error, stdout, stderr) => {
      if (error) fail(new CannotCross(`git says: ${toText(stderr).trim().slice(0, 300) || error.code}`));
      else done(stdout);
    });
    stdin?.on("error", () => {});
    if (typeof input === "string") stdin?.end(input, "latin1");
    else if (stdin) input.on("error", () => stdin.end()).pipe(stdin);
  });
}

function userEnvironment(program: string): NodeJS.ProcessEnv {
  const { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_NOSYSTEM } = process.env;
  const PATH = `${dirname(program)}:/usr/bin:/bin`;
  return { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_NOSYSTEM, PATH, GIT_NO_LAZY_FETCH: "1" };
}

export class Repository {
  /** The top of its working tree. */
  readonly top: string;
  readonly gitDir: string;
  /** What linked worktrees share. */
  readonly commonDir: string;
  readonly #program: string;

  private constructor(top: string, gitDir: string, program: string) {
    this.top = top;
    this.gitDir = gitDir;
    const isLinked = gitDir !== join(top, ".git");
    this.commonDir = (isLinked && pointerIn(join(gitDir, "commondir"))) || gitDir;
    this.#program = program;
  }

  /** The repository whose working tree starts at `top`. Not one that leads into another, since a command may have made it. */
  static async at(top: string, workspace: string): Promise<Repository | undefined> {
    const program = findProgram("git", workspace);
    const dotGit = join(top, ".git");
    const gitDir = entryAt(dotGit)?.isDirectory() ? dotGit : pointerIn(dotGit);
    if (!program || !gitDir || entryAt(gitDir)?.uid !== process.getuid?.()) return undefined;
    const repository = new Repository(top, gitDir, program);
    const objects = join(repository.commonDir, "objects");
    const isPlain = entryAt(objects)?.isDirectory() && !entryAt(join(objects, "info", "alternates"));
    if (gitDir === dotGit) return isPlain && !entryAt(join(gitDir, "commondir")) ? repository : undefined;
    if (!isPlain || (isWithin(realpathSync(gitDir), workspace) && top === workspace)) return undefined;
    // A linked worktree's folder, and a submodule's, name their working tree in turn.
    const worktree = (await repository.settings("^core\\.worktree$")).at(-1)?.[1];
    const named = pointerIn(join(gitDir, "gitdir")) ?? (worktree && resolve(gitDir, worktree, ".git"));
    return named && existsSync(named) && realpathSync(named) === dotGit ? repository : undefined;
  }

  /** The repository that `workspace` is, or is a tracked part of. A repository of the home folder is never shown. */
  static async around(workspace: string): Promise<Repository | undefined> {
    let top = workspace;
    while (!entryAt(join(top, ".git")) && top !== dirname(top)) top = dirname(top);
    if (top === workspace) return Repository.at(top, workspace);
    const repository = isWithin(homedir(), top) ? undefined : await Repository.at(top, workspace);
    const tracked = await repository?.git(["ls-files", "-z", "--", `:(literal)${relative(top, workspace)}`]);
    return /\/[^./\0][^/\0]*\0/.test(tracked ?? "") ? repository : undefined;
  }

  static async create(workspace: string): Promise<Repository | undefined> {
    const program = findProgram("git", workspace);
    if (program) await run(program, ["init", "-q", workspace], userEnvironment(program), "");
    return Repository.at(workspace, workspace);
  }

  /** `gitDir` may be a copy that no command has had yet. */
  git(args: string[], input: string | Readable = "", gitDir = this.gitDir): Promise<string> {
    return run(this.#program, args, this.#environment(gitDir), input);
  }

  state(): Promise<string> {
    return run(BASH, ["--norc", "-c", PRINT_STATE], this.#environment(this.gitDir), "");
  }

  /** The user's settings whose names match, from all of their files. */
  async settings(pattern: string, ...flags: string[]): Promise<[name: string, value: string][]> {
    const env = { ...userEnvironment(this.#program), GIT_DIR: this.gitDir };
    const listed = await run(
      this.#program,
      ["config", ...flags, "-z", "--get-regexp", pattern],
      env,
      "",
    ).catch(() => "");
    return toText(listed)
      .split("\0")
      .slice(0, -1)
      .map((line) => {
        const [name = "", ...value] = line.split("\n");
        return [name, value.length > 0 ? value.join("\n") : "true"];
      });
  }

  /** A path as the index spells it. */
  nameOf(path: string): string {
    return toLatin1(relative(this.top, path));
  }

  #environment(gitDir: string): NodeJS.ProcessEnv {
    // With no files to read, no attribute can call for a filter.
    const empty = join(privateFolder(), "empty");
    mkdirSync(empty, { recursive: true });
    const settings = Object.entries(RUN_NOTHING).flatMap(([name, value], at) => [
      [`GIT_CONFIG_KEY_${at}`, name],
      [`GIT_CONFIG_VALUE_${at}`, value],
    ]);
    return {
      ...userEnvironment(this.#program),
      ...Object.fromEntries(settings),
      GIT_CONFIG_COUNT: String(settings.length / 2),
      GIT_DIR: gitDir,
      GIT_WORK_TREE: empty,
    };
  }
}
