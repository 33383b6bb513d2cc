import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { CallsealError } from "../errors.js";
import { createService, type Service, type ServiceOptions } from "../server/create-service.js";
import { jsonLines } from "../server/log.js";
import { INVITATION_MINUTES } from "../service/team/invitations.js";
import { storeOf } from "./home.js";

interface ServeOptions extends Partial<Omit<ServiceOptions, "webhook">> {
  webhook?: string;
  host: string;
  port: number;
  appOrigin?: string[];
  administrator?: string;
}

/** Longer than common proxies keep an idle connection, so that they never reuse one that was just closed. */
const KEEP_ALIVE_MS = 65_000;
const REQUEST_TIMEOUT_MS = 60_000;
const SHUTDOWN_GRACE_MS = 5000;

/** The secret has no flag, because a command line is visible to the machine's other users. */
function webhookAt(url: string | undefined): ServiceOptions["webhook"] {
  if (url === undefined) return undefined;
  const secret = process.env.CALLSEAL_WEBHOOK_SECRET;
  if (secret) return { url, secret };
  throw new CallsealError("invalid_option", "--webhook needs a secret in CALLSEAL_WEBHOOK_SECRET.");
}

/** Resolves on the first signal. A second one ends the process at once. */
function stopSignal(): Promise<string> {
  return new Promise((resolve) => {
    const stop = (signal: string): void => {
      process.off("SIGINT", stop).off("SIGTERM", stop);
      resolve(signal);
    };
    process.on("SIGINT", stop).on("SIGTERM", stop);
  });
}

async function shutDown(server: Server, service?: Service): Promise<void> {
  const cutOff = setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS);
  // A connection that was busy when the server closed would otherwise be kept alive after its reply.
  const reaper = setInterval(() => server.closeIdleConnections(), 20);
  await Promise.all([new Promise((resolve) => server.close(resolve)), service?.close()]).finally(() => {
    clearTimeout(cutOff);
    clearInterval(reaper);
  });
}

export async function serve({
  host,
  port,
  appOrigin,
  administrator,
  ...options
}: ServeOptions): Promise<void> {
  const log = jsonLines(process.stdout);
  const stopped = stopSignal();
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_TIMEOUT_MS });
  await once(server.listen(port, host), "listening");
  let service: Service | undefined;
  try {
    const bound = (server.address() as AddressInfo).port;
    const url = options.url ?? `http://localhost:${bound}`;
    service = createService({
      ...options,
      ...storeOf(options),
      url,
      appOrigins: appOrigin,
      webhook: webhookAt(options.webhook),
      log,
    });
    const { fetch } = service;
    const listener = getRequestListener(
      (request, { incoming }) => fetch(request, { address: incoming.socket.remoteAddress }),
      // For a request that names no host, as a load balancer's probe may.
      { hostname: "localhost" },
    );
    server.on("request", listener);
    const link = await service.firstAdministratorLink(administrator);
    // On standard error, apart from the log: whoever holds the link becomes the administrator.
    if (link) console.error(`Enrol the first administrator within ${INVITATION_MINUTES} minutes:\n  ${link}`);
    log({ level: "info", event: "listening", host, port: bound, url });
    log({ level: "info", event: "stopping", signal: await stopped });
  } finally {
    await shutDown(server, service);
  }
}
