// Keeps containers started, so that a command does not wait for the engine.
import { CallsealError } from "../../errors.js";
import { Lazy } from "../../lazy.js";
import { type Layout, openLayout, stampOf } from "../sandbox/layout.js";
import { WarmPools } from "../warm-pools.js";
import { type Engine, openEngine } from "./engine.js";
import { confinementFlags } from "./flags.js";
import { removeLeftovers } from "./leftovers.js";
import type { ContainerOptions } from "./options.js";
import { SingleUseContainer } from "./single-use.js";

/** Starting a process blocks the event loop, so a quick command gets its answer first. */
const SPARE_DELAY_MS = 10;

const warm = new WarmPools(16);

export class Pool {
  readonly #options: ContainerOptions;
  readonly #opened: Lazy<{ engine: Engine; layout: Layout }>;
  readonly #all = new Set<SingleUseContainer>();
  #spare: { container: SingleUseContainer; setup: string } | undefined;
  #closed = false;

  constructor(options: ContainerOptions) {
    this.#options = options;
    this.#opened = new Lazy(async () => {
      const layout = openLayout(options);
      const engine = await openEngine(options.engine, options.image, layout.workspace);
      await removeLeftovers(engine);
      return { engine, layout };
    });
  }

  assertOpen(): void {
    if (this.#closed) throw new CallsealError("closed", "This container runner is closed.");
  }

  /** A container that nothing has run in. It may still be starting. */
  async take(): Promise<SingleUseContainer> {
    this.assertOpen();
    const { engine, layout } = await this.#opened.get();
    this.assertOpen();
    const { image, memoryMb = 256, maxProcesses = 128 } = this.#options;
    const mounts = layout.mounts();
    const flags = confinementFlags(engine, { workspace: layout.workspace, mounts, memoryMb, maxProcesses });
    const start = (): SingleUseContainer => {
      const container = new SingleUseContainer(engine, flags, image);
      this.#all.add(container);
      return container;
    };
    // Mounts are fixed at the start, so a spare from before a hidden file was made or replaced would show it.
    const setup = JSON.stringify([flags, stampOf(mounts)]);
    const spare = this.#spare;
    const fits = spare?.setup === setup && spare.container.alive;
    this.#spare = undefined;
    if (spare && !fits) void this.discard(spare.container);
    const container = fits ? spare.container : start();
    container.claim();
    setTimeout(() => {
      try {
        if (this.#closed) return;
        warm.touch(this);
        this.#spare ??= { container: start(), setup };
      } catch {
        // The next command meets the same problem, and has a caller to tell.
      }
    }, SPARE_DELAY_MS).unref();
    return container;
  }

  async discard(container: SingleUseContainer): Promise<void> {
    await container.remove();
    this.#all.delete(container);
  }

  cool(): void {
    if (this.#spare) void this.discard(this.#spare.container);
    this.#spare = undefined;
  }

  async close(): Promise<void> {
    this.#closed = true;
    warm.forget(this);
    await Promise.all([...this.#all].map((container) => this.discard(container)));
  }
}
