// What each of a thread's turns changed, in files and in git. It is kept in `home`, which no command can reach.
import { randomBytes } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { sha256 } from "#crypto";
import { builtFile } from "../../../built-file.js";
import { messageOf } from "../../../errors.js";
import { filesNeededBy } from "../../../runners/module-files.js";
import { quote } from "../../../runners/quote.js";
import { applyState } from "../../../runners/sandbox/git/apply.js";
import { Repository } from "../../../runners/sandbox/git/repository.js";
import { parseState } from "../../../runners/sandbox/git/state.js";
import { settingsOf } from "../../../runners/sandbox/options.js";
import { Sandbox } from "../../../runners/sandbox/sandbox.js";
import type { Screen } from "../screen.js";
import { showDiff } from "./diff.js";
import { changedPaths, readSnapshot } from "./snapshot.js";

const STORE_INSIDE = "/run/callseal/undo";
const MAX_TURNS = 20;
const MAX_THREADS = 5;
const TIMEOUT_MS = 600_000;

/** Names a snapshot of the files, beside which the state of git is kept. */
type Moment = string;

interface Turns {
  /** The newest is last. One with no `after` is under way, or its process died. */
  turns: { before: Moment; after?: Moment }[];
  latest?: Moment;
}

export interface Undone {
  restored: string[];
  left: [what: string, reason: string][];
}

function forgetOldThreads(folder: string): void {
  const stores = readdirSync(folder).map((name) => join(folder, name));
  const newestFirst = stores.toSorted((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  for (const store of newestFirst.slice(MAX_THREADS)) rmSync(store, { recursive: true, force: true });
}

export class History {
  readonly #folder: string;
  readonly #store: string;
  readonly #hidden: string[];
  #sandbox: Sandbox | undefined;

  constructor(home: string, folder: string, thread: string, hidden: string[]) {
    this.#folder = folder;
    this.#store = join(home, "undo", sha256(folder), sha256(thread));
    this.#hidden = [home, ...hidden];
  }

  async beginTurn(): Promise<void> {
    await this.endTurn();
    const before = await this.#snapshot();
    this.#update(({ turns }) => turns.push({ before }));
  }

  /** A turn that changed nothing is dropped, so that /undo finds the last one that did. */
  async endTurn(): Promise<void> {
    const turn = this.#read().turns.at(-1);
    if (!turn || turn.after) return;
    const after = await this.#snapshot();
    const hasChanged =
      this.#changed(turn.before, after).length > 0 || this.#gitAt(turn.before) !== this.#gitAt(after);
    this.#update(({ turns }) => turns.splice(-1, 1, ...(hasChanged ? [{ ...turn, after }] : [])));
    this.#prune();
  }

  async undo(): Promise<Undone | undefined> {
    await this.endTurn();
    const { before, after } = this.#read().turns.at(-1) ?? {};
    if (!before || !after) return undefined;
    const left: Undone["left"] = JSON.parse(await this.#run("undone", before, after));
    const restored = this.#changed(before, after).filter((path) => !left.some(([other]) => other === path));
    await this.#undoGit(this.#gitAt(before), this.#gitAt(after)).catch((error) =>
      left.push(["git", messageOf(error)]),
    );
    this.#update(({ turns }) => turns.pop());
    return { restored, left };
  }

  /** Shows what `undo` would take back. False if there is nothing. */
  async show(screen: Screen): Promise<boolean> {
    await this.endTurn();
    const { before, after } = this.#read().turns.at(-1) ?? {};
    if (!before || !after) return false;
    showDiff(screen, this.#store, readSnapshot(this.#store, before), readSnapshot(this.#store, after));
    if (this.#gitAt(before) !== this.#gitAt(after))
      screen.line(["dim", "Git's branches, stash or index changed too."]);
    return true;
  }

  async close(): Promise<void> {
    await this.#sandbox?.close();
  }

  async #undoGit(before: string, after: string): Promise<void> {
    if (before === after) return;
    const repository = await Repository.around(this.#folder);
    if (!repository || !before || !after) throw new Error("the turn started the repository");
    await applyState(repository, parseState(after), parseState(before));
  }

  #changed(before: Moment, after: Moment): string[] {
    return changedPaths(readSnapshot(this.#store, before), readSnapshot(this.#store, after));
  }

  #gitAt(moment: Moment): string {
    return readFileSync(join(this.#store, `${moment}.git`), "latin1");
  }

  async #snapshot(): Promise<Moment> {
    const moment = randomBytes(8).toString("hex");
    const git = Repository.around(this.#folder).then((repository) => repository?.state());
    const [, state = ""] = await Promise.all([this.#run(moment), git.catch(() => "")]);
    writeFileSync(join(this.#store, `${moment}.git`), state, "latin1");
    this.#update((kept) => Object.assign(kept, { latest: moment }));
    return moment;
  }

  async #run(name: string, ...restoring: Moment[]): Promise<string> {
    const program = builtFile("cli/agent/undo/program.js");
    if (!this.#sandbox) {
      if (process.platform !== "linux") throw new Error("Snapshots need Linux.");
      mkdirSync(join(this.#store, "content"), { recursive: true, mode: 0o700 });
      this.#update(() => {});
      forgetOldThreads(join(this.#store, ".."));
      const readOnly = filesNeededBy([program]).filter((path) => !path.startsWith(`${this.#folder}/`));
      const settings = settingsOf({ workspaceRoot: this.#folder, readOnly, hidden: this.#hidden });
      this.#sandbox = new Sandbox(settings, [{ access: "write", path: STORE_INSIDE, source: this.#store }]);
    }
    const words = [process.execPath, program, STORE_INSIDE, name, this.#read().latest ?? "", ...restoring];
    const result = await this.#sandbox.exec(`exec ${words.map(quote).join(" ")}`, {
      timeoutMs: TIMEOUT_MS,
      maxOutputBytes: 100_000_000,
    });
    if (result.exitCode !== 0) throw new Error(result.stderr.trim() || "It took too long.");
    return result.stdout;
  }

  #read(): Turns {
    const file = join(this.#store, "turns");
    return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { turns: [] };
  }

  #update(change: (kept: Turns) => unknown): void {
    const kept = this.#read();
    change(kept);
    writeFileSync(join(this.#store, "turns.new"), JSON.stringify(kept));
    renameSync(join(this.#store, "turns.new"), join(this.#store, "turns"));
  }

  #prune(): void {
    const isFull = this.#read().turns.length > MAX_TURNS;
    // Half go at once, since finding unused content reads every snapshot.
    if (isFull) this.#update(({ turns }) => turns.splice(0, MAX_TURNS / 2));
    const { turns, latest } = this.#read();
    const moments = [...turns.flatMap(({ before, after }) => [before, after]), latest].filter(
      (each) => each !== undefined,
    );
    for (const name of readdirSync(this.#store))
      if (name.includes(".") && !moments.includes(name.split(".")[0] ?? "")) rmSync(join(this.#store, name));
    if (!isFull) return;
    const entries = moments.flatMap((moment) => [...readSnapshot(this.#store, moment).values()]);
    const used = new Set(entries.map((entry) => entry.kind === "file" && entry.hash));
    for (const hash of readdirSync(join(this.#store, "content")))
      if (!used.has(hash)) rmSync(join(this.#store, "content", hash));
  }
}
