// One configured sandbox: its layout, its conversations and its workspace's git.
import { LRUCache } from "lru-cache";
import { outsideRun } from "../../lazy.js";
import { MAX_TIMEOUT_MS } from "../capture.js";
import type { ExecOptions, ExecResult } from "../jail.js";
import type { Backend } from "./backend.js";
import { bubblewrap } from "./bubblewrap.js";
import { Conversation } from "./conversations/conversation.js";
import { privateFolder } from "./conversations/private-folder.js";
import { WorkspaceGit } from "./git/workspace-git.js";
import { hostPackagesIn } from "./host-code.js";
import { type Layout, type Mount, openLayout } from "./layout.js";
import type { Settings } from "./options.js";
import { sandboxRuntime } from "./runtime.js";
import { findToolchain } from "./toolchains/index.js";

const MAX_CONVERSATIONS = 256;
/** Longer than a call waits for a person. */
const IDLE_CONVERSATION_MS = 6 * 3_600_000;
const FROZEN_PACKAGES =
  "node_modules is read-only, because callseal itself runs from it. To let commands install packages, the user can run callseal from another folder.";

export class Sandbox {
  readonly #layout: Layout;
  readonly #backend: Backend;
  readonly #git: WorkspaceGit | undefined;
  readonly #open: (keepsTmp: boolean) => Conversation;
  /** For commands that name no conversation. */
  readonly #unnamed: Conversation;
  /** Waits, warm and unused, to become the next new conversation. */
  #next: Conversation | undefined;
  #closed = false;
  readonly #all = new Set<Conversation>();
  readonly #named = new LRUCache<string, Conversation>({
    max: MAX_CONVERSATIONS,
    ttl: IDLE_CONVERSATION_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (conversation) => void conversation.retire().then(() => this.#all.delete(conversation)),
  });

  /** With `own`, it is for a program of callseal's, which gets those mounts and no git. */
  constructor(settings: Settings, own?: Mount[]) {
    const layout = openLayout({ ...settings, hidden: [...settings.hidden, privateFolder()] }, findToolchain);
    const backend = (settings.backend === "bubblewrap" ? bubblewrap : sandboxRuntime)(settings, layout);
    const mounts = (more: Mount[]): Mount[] =>
      layout.mounts([...(own ?? this.#git?.mounts() ?? []), ...more]);
    this.#layout = layout;
    this.#backend = backend;
    this.#open = (keepsTmp) => {
      const conversation = new Conversation({ settings, backend, mounts }, keepsTmp);
      this.#all.add(conversation);
      return conversation;
    };
    this.#unnamed = this.#open(false);
    // Only bubblewrap can show a private folder in place of `.git`.
    if (!own && layout.workspace && settings.backend === "bubblewrap") {
      const run = (script: string, options: ExecOptions) => this.#unnamed.run(script, options);
      this.#git = new WorkspaceGit(layout.workspace, layout, settings, run);
    }
  }

  async exec(command: string, options: ExecOptions): Promise<ExecResult> {
    const run = (): Promise<ExecResult> => this.#conversation(options.conversation).run(command, options);
    const { notes = [], ...result } = await (this.#git ? this.#git.around(run) : run());
    if (options.conversation !== undefined && !this.#next && !this.#closed) {
      this.#next = outsideRun(() => this.#open(true));
      this.#next.warm();
    }
    if (result.exitCode !== 0 && this.#metFrozenPackages(result)) notes.push(FROZEN_PACKAGES);
    return notes.length > 0 ? { ...result, notes } : result;
  }

  async close(): Promise<void> {
    this.#closed = true;
    const keepProcessAlive = setInterval(() => {}, MAX_TIMEOUT_MS);
    await this.#git?.settled();
    await Promise.all([...this.#all].map((conversation) => conversation.close()));
    this.#named.clear();
    await Promise.all([this.#git?.close(), this.#backend.close?.()]);
    clearInterval(keepProcessAlive);
  }

  #conversation(name: string | undefined): Conversation {
    if (name === undefined) return this.#unnamed;
    return outsideRun(() => {
      const conversation = this.#named.get(name) ?? this.#next ?? this.#open(true);
      if (conversation === this.#next) this.#next = undefined;
      this.#named.set(name, conversation);
      return conversation;
    });
  }

  #metFrozenPackages({ stdout, stderr }: ExecResult): boolean {
    const { workspace } = this.#layout;
    const hasFailed = [stdout, stderr].some(
      (text) => text.includes("EROFS") && text.includes("node_modules"),
    );
    return hasFailed && workspace !== undefined && hostPackagesIn(workspace).length > 0;
  }
}
