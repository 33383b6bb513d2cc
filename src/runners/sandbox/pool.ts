import { WarmPools } from "../warm-pools.js";
import type { Backend } from "./backend.js";
import { type Mount, stampOf } from "./layout.js";
import { SandboxProcess } from "./process.js";

const warm = new WarmPools(16);

/** Starts sandboxes ahead of need. None is used twice. */
export class Pool {
  readonly #backend: Backend;
  readonly #mounts: () => Mount[];
  readonly #sandboxes = new Set<SandboxProcess>();
  #spares: SandboxProcess[] = [];
  #stamp = "";
  #taken = 0;
  #closed = false;

  constructor(backend: Backend, mounts: () => Mount[]) {
    this.#backend = backend;
    this.#mounts = mounts;
  }

  take(): SandboxProcess {
    const mounts = this.#currentMounts();
    this.#taken++;
    return this.#spares.shift() ?? this.#start(mounts);
  }

  /** Tops up after the caller has had its result, which setting up a sandbox would slow. */
  refillSoon(): void {
    setTimeout(() => {
      try {
        if (!this.#closed) this.#refill();
      } catch {
        // The next command meets the same problem, and has a caller to tell.
      }
    }).unref();
  }

  cool(): void {
    for (const spare of this.#spares.splice(0)) spare.kill();
  }

  async close(): Promise<void> {
    this.#closed = true;
    warm.forget(this);
    for (const sandbox of this.#sandboxes) sandbox.kill();
    await Promise.all([...this.#sandboxes].map((sandbox) => sandbox.ended));
  }

  #refill(): void {
    warm.touch(this);
    const mounts = this.#currentMounts();
    const wanted = Math.min(this.#backend.spares, Math.max(1, this.#taken));
    while (this.#spares.length < wanted) this.#spares.push(this.#start(mounts));
  }

  /** Also drops the spares that have died, or that were built for files since replaced. */
  #currentMounts(): Mount[] {
    const mounts = this.#mounts();
    const stamp = stampOf(mounts);
    if (stamp !== this.#stamp) this.cool();
    this.#stamp = stamp;
    this.#spares = this.#spares.filter((sandbox) => sandbox.alive);
    return mounts;
  }

  #start(mounts: Mount[]): SandboxProcess {
    const sandbox = new SandboxProcess(this.#backend, mounts);
    this.#sandboxes.add(sandbox);
    void sandbox.ended.then(() => this.#sandboxes.delete(sandbox));
    return sandbox;
  }
}
