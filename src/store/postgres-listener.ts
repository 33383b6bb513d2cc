// LISTEN, on a connection of its own that is opened again whenever it is lost.
import type { Client } from "pg";
import { CHANNEL, type Listener, type Listening } from "./sql.js";

const RECONNECT_MS = 1000;

/** Behind a pooler, where a session is not ours to keep. */
export const NOT_LISTENING: Listening = { hearsAll: false, close() {} };

export class PostgresListening implements Listening {
  hearsAll = false;
  readonly #newClient: () => Client;
  readonly #listener: Listener;
  #client: Client | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(newClient: () => Client, listener: Listener) {
    this.#newClient = newClient;
    this.#listener = listener;
    void this.#connect();
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#client?.end().catch(() => {});
    [this.#client, this.hearsAll] = [undefined, false];
  }

  async #connect(): Promise<void> {
    let client: Client | undefined;
    const reconnect = (): void => {
      if (this.#client !== client) return;
      this.close();
      this.#timer = setTimeout(() => this.#connect(), RECONNECT_MS).unref();
    };
    try {
      client = this.#newClient();
      this.#client = client;
      client.on("error", reconnect).on("end", reconnect);
      client.on("notification", ({ payload = "" }) => this.#listener.heard(payload));
      await client.connect();
      // The pool calls this for `allowExitOnIdle`, but pg's types leave it out.
      (client as Client & { unref(): void }).unref();
      await client.query(`listen ${CHANNEL}`);
      if (this.#client !== client) return;
      this.hearsAll = true;
      this.#listener.missed();
    } catch {
      reconnect();
    }
  }
}
