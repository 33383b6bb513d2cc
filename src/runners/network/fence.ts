// The proxy through which a browser, or a sandboxed command, opens every connection.
import { once } from "node:events";
import {
  createServer as createHttpServer,
  type IncomingMessage,
  request,
  type ServerResponse,
} from "node:http";
import { type AddressInfo, connect, createServer, isIPv6, type Server, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { CallsealError } from "../../errors.js";
import { type Hosts, type UrlGuard, urlChecker } from "../../policy/index.js";
import { checkedAddresses } from "./addresses.js";

const NO_LOGIN = Buffer.from([5, 0]);
const CONNECT_BY_NAME = Buffer.from([5, 1, 0, 3]);
const CONNECTED = Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
const MAX_REPORTED = 20;
const MAX_CONNECTIONS = 512;

class Blocked extends Error {}

const statusOf = (error: unknown): string =>
  error instanceof Blocked ? "403 Blocked by callseal" : "502 Bad Gateway";

async function take(socket: Socket, size: number): Promise<Buffer> {
  for (;;) {
    const bytes: Buffer | null = socket.read(size);
    if (bytes?.length === size) return bytes;
    if (bytes || !socket.readable) throw new Error("The request was cut short.");
    await once(socket, "readable");
  }
}

/** Chromium always sends the host as text, and leaves the lookup to the proxy. */
async function destinationOf(client: Socket): Promise<URL> {
  await take(client, (await take(client, 2)).readUInt8(1));
  client.write(NO_LOGIN);
  if (!CONNECT_BY_NAME.equals(await take(client, 4))) throw new Error("Not a request to connect.");
  const host = String(await take(client, (await take(client, 1)).readUInt8()));
  const port = (await take(client, 2)).readUInt16BE();
  return new URL(`http://${isIPv6(host) ? `[${host}]` : host}:${port}`);
}

/** What a browser's side adds to each connection. */
interface Carrier {
  /** The connection waits for this. */
  ready(): Promise<void> | undefined;
  /** Passes the bytes both ways. */
  carry(client: Socket, server: Socket, url: URL): void;
  /** The fence is about to close every connection. */
  beforeCut(): void;
}

export class Fence {
  #hosts = "";
  #check: UrlGuard = urlChecker({});
  readonly #clients = new Set<Socket>();
  readonly #refused = new Set<string>();
  #server: Server | undefined;
  #carrier: Carrier | undefined;

  /** Speaks SOCKS5 on loopback, and gives the proxy's URL. It starts with no host allowed. */
  async listen(carrier: Carrier): Promise<string> {
    this.#carrier = carrier;
    const server = createServer((client) => void this.#relay(client, carrier).catch(() => client.destroy()));
    await once(this.#serve(server).listen(0, "127.0.0.1"), "listening");
    return `socks5://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  /** Speaks HTTP, which package managers expect, on a Unix socket. */
  async listenAt(path: string): Promise<void> {
    const server = createHttpServer({ requestTimeout: 0 }, (asked, reply) => {
      this.#forward(asked, reply).catch((error: unknown) => {
        if (reply.headersSent) reply.destroy();
        else reply.writeHead(Number.parseInt(statusOf(error), 10)).end(`${statusOf(error)}\n`);
      });
    });
    server.on("connect", (asked, client: Socket, head) => {
      client.unshift(head);
      this.#tunnel(client, `http://${asked.url}`).catch((error: unknown) =>
        client.end(`HTTP/1.1 ${statusOf(error)}\r\nContent-Length: 0\r\n\r\n`),
      );
    });
    server.maxConnections = MAX_CONNECTIONS;
    await once(this.#serve(server).listen(path), "listening");
  }

  /** Connections that were opened under another list are cut. */
  allow({ allowedDomains = [], privateHosts = [] }: Hosts): void {
    const hosts = JSON.stringify([allowedDomains, privateHosts]);
    if (hosts === this.#hosts) return;
    this.#check = urlChecker({ allowedDomains, privateHosts });
    this.#hosts = hosts;
    this.#cut();
  }

  /** The hosts that were refused since the last call. */
  takeRefused(): string[] {
    const hosts = [...this.#refused];
    this.#refused.clear();
    return hosts;
  }

  close(): void {
    this.#server?.close();
    this.#cut();
  }

  #serve(server: Server): Server {
    this.#server = server;
    return server.unref().on("connection", (client) => {
      this.#clients.add(client);
      client.on("error", () => client.destroy()).on("close", () => this.#clients.delete(client));
    });
  }

  #cut(): void {
    this.#carrier?.beforeCut();
    for (const client of this.#clients) client.destroy();
  }

  #refuse({ host }: URL): never {
    if (this.#refused.size < MAX_REPORTED) this.#refused.add(host);
    throw new Blocked(`${host} is not allowed.`);
  }

  async #relay(client: Socket, carrier: Carrier): Promise<void> {
    const url = await destinationOf(client);
    await carrier.ready();
    const server = await this.#connect(url, client);
    client.write(CONNECTED);
    carrier.carry(client, server, url);
  }

  async #tunnel(client: Socket, url: string): Promise<void> {
    const server = await this.#connect(new URL(url), client);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    await pipeline(client, server, client);
  }

  async #forward(asked: IncomingMessage, reply: ServerResponse): Promise<void> {
    const url = new URL(asked.url ?? "");
    // Sent from here, it would cross the network unencrypted.
    if (url.protocol !== "http:") throw new Error("Only CONNECT carries TLS.");
    const server = await this.#connect(url, reply);
    const headers = { ...asked.headers, host: url.host, connection: "close" };
    const onward = request(url, { method: asked.method, headers, createConnection: () => server });
    asked.pipe(onward.on("error", () => {}));
    const [answer] = (await once(onward, "response")) as [IncomingMessage];
    await pipeline(answer, reply.writeHead(answer.statusCode ?? 502, answer.rawHeaders));
  }

  /** The connection ends with `client`. */
  async #connect(url: URL, client: Socket | ServerResponse): Promise<Socket> {
    const verdict = this.#check(url.href);
    if ("reason" in verdict) this.#refuse(url);
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const found = await checkedAddresses(host, verdict.mayBePrivate).catch((error: unknown) => {
      if (error instanceof CallsealError) this.#refuse(url);
      throw error;
    });
    if (client.destroyed) throw new Error("The client has gone.");
    const server = connect({
      host,
      port: Number(url.port || 80),
      autoSelectFamily: true,
      lookup: (_host, _options, done) => done(null, found),
    });
    client.once("close", () => server.destroy());
    await once(server, "connect");
    return server;
  }
}
