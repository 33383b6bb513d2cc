// The service in the caller's own process, on the SQLite file and keys in `home`.

import { Lazy } from "../lazy.js";
import type { Core } from "./core.js";
import { openCore } from "./open.js";

export interface EmbeddedService {
  core: Core;
  /** Starts the loopback listener if need be, and gives the link to one of its pages. */
  link(page: "approve" | "enroll", id: string): Promise<string>;
  close(): Promise<void>;
}

const openCores = new Set<Core>();
process.on("exit", () => {
  for (const { journal } of openCores) journal.flush().catch(() => {});
});

export async function openEmbeddedService(home: string): Promise<EmbeddedService> {
  const core = await openCore({ home });
  const listener = new Lazy(async () => (await import("./http/listener.js")).servePages(core));
  openCores.add(core);
  return {
    core,
    link: async (page, id) => `${(await listener.get()).origin}/${page}/${id}`,
    async close(): Promise<void> {
      await (await listener.ifOpen())?.close();
      await core.close().finally(() => openCores.delete(core));
    },
  };
}
