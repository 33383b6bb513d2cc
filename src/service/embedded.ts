// The service in the caller's own process, on a home or on PostgreSQL. All who open one store share it.

import { Lazy } from "../lazy.js";
import { Registry } from "../shared.js";
import { contentOf, homeFiles, identityOf } from "../store/home.js";
import type { Core } from "./core.js";
import type { Listener } from "./http/listener.js";
import { openCore, type StoreOptions } from "./open.js";

export interface EmbeddedService {
  core: Core;
  /** Starts the loopback listener if need be, and gives the link to one of its pages. */
  link(page: "approve" | "enroll", id: string): Promise<string>;
  /** Writes what is waiting. The last user's close also stops the listener and closes the database. */
  close(): Promise<void>;
}

const OPEN_CORES = Symbol.for("callseal.openCores");

/** The cores to flush at exit. The set is the process's, so a module that is loaded again adds no listener. */
function openCores(): Set<Core> {
  const holder = process as { [OPEN_CORES]?: Set<Core> };
  if (!holder[OPEN_CORES]) {
    const cores = new Set<Core>();
    Object.defineProperty(holder, OPEN_CORES, { value: cores });
    process.on("exit", () => {
      for (const { journal } of cores) journal.flush().catch(() => {});
    });
  }
  return holder[OPEN_CORES] as Set<Core>;
}

class OpenStore {
  readonly #store: StoreOptions;
  #stamp: string | undefined;
  readonly core = new Lazy(async () => {
    const core = await openCore(this.#store);
    this.#stamp = this.#stampNow();
    openCores().add(core);
    return core;
  });
  readonly listener: Lazy<Listener> = new Lazy(async () =>
    (await import("./http/listener.js")).servePages(await this.core.get()),
  );

  constructor(store: StoreOptions) {
    this.#store = store;
  }

  /** False once the files that it opened are no longer the home's. */
  isCurrent(): boolean {
    return this.#stamp === undefined || this.#stamp === this.#stampNow();
  }

  async close(): Promise<void> {
    await (await this.listener.ifOpen())?.close();
    const core = await this.core.ifOpen();
    await core?.close().finally(() => openCores().delete(core));
  }

  #stampNow(): string {
    if (this.#store.home === undefined) return "";
    const { database, serviceKey } = homeFiles(this.#store.home);
    return `${identityOf(database)} ${contentOf(serviceKey)}`;
  }
}

const stores = new Registry<OpenStore>();

export async function openEmbeddedService(store: StoreOptions): Promise<EmbeddedService> {
  const { value, leave } = stores.join(
    JSON.stringify([store.home, store.database, store.key]),
    () => new OpenStore(store),
    (open) => open.isCurrent(),
  );
  const core = await value.core.get().catch((error: unknown) => leave().then(() => Promise.reject(error)));
  return {
    core,
    link: async (page, id) => `${(await value.listener.get()).origin}/${page}/${id}`,
    close: () => leave().then(() => core.journal.flush()),
  };
}
