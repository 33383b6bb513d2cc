// Git in the sandbox. Commands work on a private copy, and what they did is checked and brought across after each.
import {
  closeSync,
  constants,
  createReadStream,
  fstatSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
} from "node:fs";
import { basename, join, resolve } from "node:path";
import { messageOf } from "../../../errors.js";
import type { ExecOptions, ExecResult } from "../../jail.js";
import { quote } from "../../quote.js";
import { removeFolder } from "../conversations/private-folder.js";
import { RUN_BY_HOST } from "../host-code.js";
import type { Layout, Mount } from "../layout.js";
import type { Settings } from "../options.js";
import { entryAt, isWithin } from "../paths.js";
import { applyState } from "./apply.js";
import { checkCrossing, type IsGuarded } from "./check.js";
import { copyRepository, mountsOfCopy } from "./copy.js";
import { MAX_STATE_BYTES, Repository } from "./repository.js";
import { CannotCross, PRINT_STATE, parseState, tipsOf, toText } from "./state.js";
import { codeOfGit, signOfRepository, stampOfGit } from "./watch.js";

const MAX_PACK_BYTES = 2 ** 31;
const SCRIPT_TIMEOUT_MS = 300_000;
/** Runs in the sandbox, whose git may do anything. Its input lists the commits that the host already has. */
const EXPORT = `set -eo pipefail; cd "$(git rev-parse --show-toplevel)"; out=$(git rev-parse --absolute-git-dir)/callseal
(${PRINT_STATE}) >"$out.state"
{ cat; git reflog show --format=%H refs/stash -- 2>/dev/null || true; } |
  git rev-list --objects --ignore-missing --indexed-objects --branches --tags HEAD MERGE_HEAD --stdin |
  git pack-objects -q --local --window=0 --stdout >"$out.pack"`;

type RunScript = (script: string, options: ExecOptions) => Promise<ExecResult>;

interface Copy {
  repository: Repository;
  folder: string;
  mounts: Mount[];
  /** The state that both sides last agreed on. Empty once they no longer do. */
  state: string;
  stamps: { host: string; own: string };
}

/** A command can leave a link, a pipe or a huge file under any name. */
function openPlain(path: string, maxBytes: number): number {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const entry = fstatSync(fd);
  if (entry.isFile() && entry.size <= maxBytes) return fd;
  closeSync(fd);
  throw new CannotCross("it is too large");
}

export class WorkspaceGit {
  readonly #workspace: string;
  readonly #layout: Layout;
  /** What the user has put out of commands' reach. */
  readonly #kept: string[];
  readonly #runScript: RunScript;
  #copy: Copy | undefined;
  /** Whether the workspace was a repository before the commands that are running. Undefined before the first. */
  #hadOwn: boolean | undefined;
  #running = 0;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(workspace: string, layout: Layout, settings: Settings, runScript: RunScript) {
    this.#workspace = workspace;
    this.#layout = layout;
    this.#kept = [...settings.hidden, ...settings.readOnly].map((path) =>
      entryAt(path) ? realpathSync(path) : resolve(path),
    );
    this.#runScript = runScript;
  }

  mounts(): Mount[] {
    const dotGit = join(this.#workspace, ".git");
    return this.#copy?.mounts ?? (this.#hadOwn && entryAt(dotGit) ? frozen(dotGit) : []);
  }

  /** Even a command that was killed may have committed. */
  async around(run: () => Promise<ExecResult>): Promise<ExecResult> {
    await this.#inTurn(async () => {
      if (this.#running === 0) await this.#prepare();
      this.#running++;
    });
    const [ran] = await Promise.allSettled([run()]);
    const note = await this.#inTurn(() => this.#finish());
    if (ran.status === "rejected") throw ran.reason;
    return note ? { ...ran.value, notes: [...(ran.value.notes ?? []), note] } : ran.value;
  }

  async settled(): Promise<void> {
    await this.#turn;
  }

  async close(): Promise<void> {
    await this.#turn;
    await this.#dropCopy();
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  async #dropCopy(): Promise<void> {
    const folder = this.#copy?.folder;
    this.#copy = undefined;
    if (folder) await removeFolder(folder);
  }

  /** Without a repository that git can read, `.git` is read-only like any other file that the host runs. */
  async #prepare(): Promise<void> {
    const hasOwn = signOfRepository(this.#workspace) !== undefined;
    const isSame = hasOwn === this.#hadOwn;
    this.#hadOwn = hasOwn;
    const copy = this.#copy;
    if (isSame && !copy) return;
    try {
      if (isSame && copy && (await this.#isCurrent(copy))) return;
      await this.#dropCopy();
      const repository = await Repository.around(this.#workspace);
      if (repository) await this.#makeCopy(repository);
    } catch {
      await this.#dropCopy();
    }
  }

  async #isCurrent(copy: Copy): Promise<boolean> {
    const { repository, stamps, state, folder } = copy;
    const stamp = stampOfGit(repository.gitDir, repository.commonDir);
    if (!state || !entryAt(join(folder, "HEAD"))) return false;
    if (stamp === stamps.host) return true;
    stamps.host = stamp;
    return state === (await repository.state().catch(() => ""));
  }

  async #makeCopy(repository: Repository): Promise<void> {
    const workspace = this.#workspace;
    const host = stampOfGit(repository.gitDir, repository.commonDir);
    const state = await repository.state();
    const parsed = parseState(state);
    const code = await codeOfGit(repository, parsed, workspace);
    const dotGit = join(repository.top, ".git");
    const isKept = this.#kept.some((path) => isWithin(dotGit, path) || isWithin(workspace, path));
    const unseen = this.#layout
      .mounts()
      .filter(({ access, path }) => access.startsWith("hide") && isWithin(path, workspace));
    const folder = await copyRepository(
      repository,
      parsed,
      workspace,
      unseen.map(({ path }) => path),
    );
    const mounts = [
      ...code.flatMap(frozen),
      ...(isKept ? (repository.top === workspace ? frozen(dotGit) : []) : mountsOfCopy(repository, folder)),
    ];
    this.#copy = { repository, folder, mounts, state, stamps: { host, own: stampOfGit(folder) } };
  }

  async #finish(): Promise<string | undefined> {
    this.#running--;
    try {
      const note = this.#hadOwn ? undefined : await this.#takeNewRepository();
      if (this.#copy) await this.#bringAcross(this.#copy);
      return note;
    } catch (error) {
      if (this.#copy) this.#copy.state = "";
      return `This command's changes in git were not kept: ${messageOf(error)}. Its changes to files remain.`;
    }
  }

  /** The host's git would obey a repository that a command made. So it is set aside, and its work goes into a clean one. */
  async #takeNewRepository(): Promise<string | undefined> {
    const workspace = this.#workspace;
    const name = signOfRepository(workspace);
    if (!name || this.#running > 0) return undefined;
    const aside = join(workspace, `${name}-set-aside-${Date.now()}`);
    renameSync(join(workspace, name), aside);
    const isFirst = name === ".git" && !this.#copy && entryAt(aside)?.isDirectory();
    const repository = isFirst && (await Repository.create(workspace));
    if (!repository)
      return `A command may not start a repository here, so ${name} is now ${basename(aside)}.`;
    this.#hadOwn = true;
    await this.#makeCopy(repository);
    const parts = "HEAD config index packed-refs refs objects logs";
    await this.#script(
      `cd ${quote(aside)} && for part in ${parts}; do [ ! -e $part ] || cp -a $part ../.git/ || exit; done`,
    );
    if (this.#copy) await this.#bringAcross(this.#copy);
    await this.#script(`rm -rf ${quote(aside)}`);
    return undefined;
  }

  async #script(script: string, stdin?: string): Promise<void> {
    const { exitCode, stderr } = await this.#runScript(script, {
      stdin,
      timeoutMs: SCRIPT_TIMEOUT_MS,
      maxOutputBytes: 300,
    });
    if (exitCode !== 0) throw new CannotCross(`the sandbox's git folder cannot be read (${stderr.trim()})`);
  }

  async #bringAcross(copy: Copy): Promise<void> {
    const { repository, folder, stamps } = copy;
    const stamp = stampOfGit(folder);
    if (stamp === stamps.own) return;
    stamps.own = stamp;
    if (!copy.state) throw new CannotCross("another command's changes were refused meanwhile");
    const from = parseState(copy.state);
    await this.#script(EXPORT, [...tipsOf(from)].map((id) => `^${id}\n`).join(""));
    const fd = openPlain(join(folder, "callseal.state"), MAX_STATE_BYTES);
    const state = readFileSync(fd, "latin1");
    closeSync(fd);
    if (state === copy.state) return;
    const to = parseState(state);
    const pack = createReadStream("", { fd: openPlain(join(folder, "callseal.pack"), MAX_PACK_BYTES) });
    await repository.git(["unpack-objects", "-q", "--strict"], pack).finally(() => pack.destroy());
    await checkCrossing(repository, from, to, this.#guard(repository));
    await applyState(repository, from, to);
    copy.state = state;
  }

  #guard({ top }: Repository): IsGuarded {
    const workspace = this.#workspace;
    const closed = this.#layout
      .mounts(this.mounts())
      .flatMap(({ access, path }) => (access === "write" ? [] : path));
    const places = [...closed, ...RUN_BY_HOST.map((name) => join(workspace, name))]
      .filter((path) => isWithin(path, workspace))
      .map((path) => path.toLowerCase());
    return (name) => {
      const path = join(top, toText(name));
      const lower = path.toLowerCase();
      return (
        !isWithin(path, workspace) || places.some((place) => isWithin(lower, place) || isWithin(place, lower))
      );
    };
  }
}

/** A mount cannot hold a link in place. */
function frozen(path: string): Mount[] {
  return entryAt(path) && realpathSync(path) === path ? [{ access: "read", path }] : [];
}
