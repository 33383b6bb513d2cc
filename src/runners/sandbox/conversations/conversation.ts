import type { ExecOptions, ExecResult } from "../../jail.js";
import type { Backend } from "../backend.js";
import type { Mount } from "../layout.js";
import type { Settings } from "../options.js";
import { Pool } from "../pool.js";
import { KeptTmp } from "./kept-tmp.js";
import { Network } from "./network.js";

const TMP_CHECK_MS = 250;

interface Parts {
  settings: Settings;
  backend: Backend;
  mounts(more: Mount[]): Mount[];
}

/** What the commands of one conversation share: their spares, their proxy and, if it is kept, their /tmp. */
export class Conversation {
  readonly #settings: Settings;
  readonly #pool: Pool;
  readonly #network: Network;
  readonly #tmp: KeptTmp | undefined;
  readonly #running = new Set<Promise<unknown>>();
  #hasRun = false;

  constructor({ settings, backend, mounts }: Parts, keepsTmp: boolean) {
    this.#settings = settings;
    this.#network = new Network(settings);
    this.#tmp = keepsTmp ? new KeptTmp(settings.keptTmpMb * 2 ** 20) : undefined;
    this.#pool = new Pool(backend, () => {
      const others = mounts(this.#network.mounts);
      return [...(this.#tmp?.mounts(others) ?? []), ...others];
    });
  }

  run(command: string, options: ExecOptions): Promise<ExecResult> {
    const running = this.#run(command, options).finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running;
  }

  /** Starts a sandbox for its first command. */
  warm(): void {
    void this.#network.ready?.catch(() => {});
    this.#pool.refillSoon();
  }

  /** Closes once its commands have ended. */
  async retire(): Promise<void> {
    await Promise.allSettled(this.#running);
    await this.close();
  }

  async close(): Promise<void> {
    await this.#pool.close();
    await Promise.allSettled(this.#running);
    this.#network.close();
    await this.#tmp?.remove();
  }

  async #run(command: string, options: ExecOptions): Promise<ExecResult> {
    await this.#network.ready;
    options.signal?.throwIfAborted();
    const sandbox = this.#pool.take();
    const tmp = this.#tmp;
    let checking: Promise<boolean> | undefined;
    const isOverfull = (): Promise<boolean> | undefined => {
      checking ??= tmp?.isOverfull().then((isOver) => {
        if (isOver) sandbox.kill();
        else checking = undefined;
        return isOver;
      });
      return checking;
    };
    tmp?.watch();
    const timer = tmp && setInterval(isOverfull, TMP_CHECK_MS);
    const result = await sandbox.run(command, options, this.#settings).finally(() => clearInterval(timer));
    const notes = this.#network.notesOn(result);
    if (await isOverfull()) {
      tmp?.empty();
      notes.push(`/tmp passed its limit of ${this.#settings.keptTmpMb} MB, and was emptied.`);
    }
    // Many conversations run one command, and need no spares of their own.
    if (!tmp || this.#hasRun) this.#pool.refillSoon();
    this.#hasRun = true;
    return { ...result, notes };
  }
}
