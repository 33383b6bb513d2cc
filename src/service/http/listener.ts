import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { CallsealError } from "../../errors.js";
import { first, run } from "../../store/sql.js";
import type { Core } from "../core.js";
import { answerErrorsInJson } from "./errors.js";
import { OpenPages } from "./open-pages.js";
import { pageRoutes } from "./pages.js";

export interface Listener {
  origin: string;
  close(): Promise<void>;
}

const CLOSE_GRACE_MS = 1000;

async function listen(host: string, port: number): Promise<Server> {
  const server = createServer().listen(port, host);
  await once(server, "listening");
  // The pages are a courtesy: they never keep a finished script alive.
  return server.unref().on("connection", (socket) => socket.unref());
}

function portOf(server: Server): number {
  return (server.address() as AddressInfo).port;
}

/** `localhost` is both loopback addresses. Holding both keeps another program from answering for it. */
async function listenOnLoopback(port: number): Promise<[Server, ...Server[]]> {
  const ipv4 = await listen("127.0.0.1", port);
  try {
    return [ipv4, await listen("::1", portOf(ipv4))];
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") return [ipv4];
    ipv4.close();
    throw error;
  }
}

async function stop(server: Server): Promise<void> {
  const cutOff = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
  await new Promise((resolve) => server.close(resolve));
  clearTimeout(cutOff);
}

/** Serves `routes` on `port`, or on any if that is taken. */
export async function serveOnLoopback(port: number, routes: (origin: string) => Hono): Promise<Listener> {
  const servers = await listenOnLoopback(port).catch(() => listenOnLoopback(0));
  // WebAuthn takes `localhost` as a relying party, and no IP address.
  const { origin, host } = new URL(`http://localhost:${portOf(servers[0])}`);
  // A site whose name was rebound to loopback still sends that name.
  const app = new Hono().use((context, next) => {
    if (context.req.header("host") === host) return next();
    throw new CallsealError("forbidden", `Open this page at ${origin}.`);
  });
  answerErrorsInJson(app.route("/", routes(origin)));
  const handler = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  for (const server of servers) server.on("request", handler);
  return { origin, close: async () => void (await Promise.all(servers.map(stop))) };
}

/** Serves the pages on loopback. It takes the port that this home had before, so that old links still open. */
export async function servePages(core: Core): Promise<Listener> {
  const usual = await core.database.read(
    first<{ value: string }>`select value from settings where name = 'port'`,
  );
  const pages = new OpenPages(() => core.journal.flush());
  const { origin, close: stopListening } = await serveOnLoopback(Number(usual?.value ?? 0), (origin) =>
    new Hono()
      .use("/api/requests/*", pages.note)
      .route("/", pageRoutes({ core, url: origin, origin, isLocal: true })),
  );
  const { port } = new URL(origin);
  const close = (): Promise<void> => pages.showEnding().then(stopListening);
  if (!usual) {
    await core.journal
      .commit(
        () => run`insert into settings (name, value) values ('port', ${port}) on conflict (name) do nothing`,
      )
      .catch((error: unknown) => close().then(() => Promise.reject(error)));
  }
  return { origin, close };
}
