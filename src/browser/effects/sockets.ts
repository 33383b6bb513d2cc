// Holds the WebSocket messages of pages and frames, and closes the channels whose messages cannot be held.
import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserContext, Worker } from "playwright-core";
import { WEBSOCKET } from "./outgoing.js";
import type { Watcher } from "./requests.js";

const WORKER_MS = 2000;
const CLOSE_EVERYWHERE = `
  delete globalThis.WebSocketStream; delete globalThis.WebTransport; delete globalThis.SharedWorker;
  delete globalThis.ServiceWorkerRegistration?.prototype.backgroundFetch;`;
const CLOSE_IN_WORKER = `${CLOSE_EVERYWHERE}
  WebSocket.prototype.send = function () {
    this.close();
    throw new DOMException("callseal blocks a worker's WebSocket messages.", "SecurityError");
  }; 0`;

export async function watchSockets(context: BrowserContext, watcher: Watcher): Promise<void> {
  await context.addInitScript(CLOSE_EVERYWHERE);
  await context.routeWebSocket(/^/, (socket) => {
    const server = socket.connectToServer();
    let isClosed = false;
    server.onClose((code, reason) => {
      isClosed = true;
      socket.close({ code, reason }).catch(() => {});
    });
    socket.onMessage((message) => {
      if (!watcher.isHolding) return server.send(message);
      void watcher.take({
        method: WEBSOCKET,
        url: socket.url(),
        contentType: "",
        body: Buffer.from(message),
        kind: "script",
        async send() {
          if (isClosed) throw new Error("The socket is closed.");
          server.send(message);
        },
        async drop() {
          isClosed = true;
          const why = { code: 4403, reason: "callseal: a message was not approved" };
          await Promise.allSettled([socket.close(why), server.close()]);
        },
      });
    });
  });
}

/** A worker's socket is out of Playwright's reach, so once requests are held it can only receive. */
export class WorkerSockets {
  readonly #context: BrowserContext;
  readonly #closing = new Set<Promise<unknown>>();

  constructor(context: BrowserContext, watcher: Watcher) {
    this.#context = context;
    const onWorker = (worker: Worker): void => {
      if (watcher.isHolding) this.#close(worker);
    };
    context.on("serviceworker", onWorker).on("page", (page) => page.on("worker", onWorker));
  }

  /** For every action, since a service worker that restarts is fresh again. */
  async closeAll(): Promise<void> {
    const workers = this.#context.pages().flatMap((page) => page.workers());
    for (const worker of [...workers, ...this.#context.serviceWorkers()]) this.#close(worker);
    await this.closed();
  }

  /** The proxy waits for this, so that a new worker's socket does not open first. */
  async closed(): Promise<void> {
    await Promise.all(this.#closing);
  }

  #close(worker: Worker): void {
    const done = worker.evaluate(CLOSE_IN_WORKER).catch(() => {});
    // A worker that is still loading its scripts needs the proxy.
    const closing = Promise.race([done, sleep(WORKER_MS, undefined, { ref: false })]);
    this.#closing.add(closing);
    void closing.then(() => this.#closing.delete(closing));
  }
}
