// Keeps containers started, so that a command does not wait for the engine.
import { CallsealError } from "../../errors.js";
import { Lazy } from "../../lazy.js";
import type { JailOptions } from "../jail.js";
import { type Engine, openEngine } from "./engine.js";
import { confinementFlags } from "./flags.js";
import { removeLeftovers } from "./leftovers.js";
import { viewOf } from "./mounts.js";
import { SingleUseContainer } from "./single-use.js";

export interface ContainerOptions extends JailOptions {
  /** An image that is already on this machine, and has `/bin/sh`. */
  image: string;
  /** The engine's program, or that and its leading arguments. The default is `CALLSEAL_CONTAINER_ENGINE`, else `podman` or `docker` on `PATH`. */
  engine?: string | readonly string[];
  /** The default is 256. Files in `/tmp` count towards it. */
  memoryMb?: number;
  /** Processes and threads together. The default is 128. */
  maxProcesses?: number;
}

export class Pool {
  readonly #options: ContainerOptions;
  readonly #engine: Lazy<Engine>;
  readonly #all = new Set<SingleUseContainer>();
  #spare: { container: SingleUseContainer; setup: string } | undefined;
  #closed = false;

  constructor(options: ContainerOptions) {
    this.#options = options;
    this.#engine = new Lazy(async () => {
      const engine = await openEngine(options.engine, options.image, viewOf(options).workspace);
      await removeLeftovers(engine);
      return engine;
    });
  }

  assertOpen(): void {
    if (this.#closed) throw new CallsealError("closed", "This container runner is closed.");
  }

  /** A container that nothing has run in. It may still be starting. */
  async take(): Promise<SingleUseContainer> {
    this.assertOpen();
    const engine = await this.#engine.get();
    this.assertOpen();
    const { image, memoryMb = 256, maxProcesses = 128 } = this.#options;
    const view = viewOf(this.#options);
    const flags = confinementFlags(engine, { ...view, memoryMb, maxProcesses });
    const start = (): SingleUseContainer => {
      const container = new SingleUseContainer(engine, flags, image);
      this.#all.add(container);
      return container;
    };
    // Mounts are fixed at the start, so a spare from before a hidden file was made or replaced would show it.
    const setup = JSON.stringify([flags, view]);
    const spare = this.#spare;
    const fits = spare?.setup === setup && spare.container.alive;
    if (spare && !fits) void this.discard(spare.container);
    const container = fits ? spare.container : start();
    container.claim();
    this.#spare = { container: start(), setup };
    return container;
  }

  async discard(container: SingleUseContainer): Promise<void> {
    await container.remove();
    this.#all.delete(container);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#all].map((container) => this.discard(container)));
  }
}
