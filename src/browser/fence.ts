// A SOCKS5 proxy on loopback. The browser opens every connection through it, whatever in a page asked for it.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, isIPv6, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { CallsealError } from "../errors.js";
import { type Hosts, type UrlGuard, urlChecker } from "../policy/index.js";
import { checkedAddresses } from "../tools/web/addresses.js";

const NO_LOGIN = Buffer.from([5, 0]);
const CONNECT_BY_NAME = Buffer.from([5, 1, 0, 3]);
const CONNECTED = Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
const MAX_REPORTED = 20;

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

export class Fence {
  #hosts = "";
  #check: UrlGuard = urlChecker({});
  readonly #clients = new Set<Socket>();
  readonly #refused = new Set<string>();
  readonly #server = createServer((client) => {
    this.#clients.add(client);
    client.on("error", () => client.destroy()).on("close", () => this.#clients.delete(client));
    this.#relay(client).catch(() => client.destroy());
  }).unref();

  /** Starts with no host allowed. Gives the proxy's URL. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `socks5://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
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
    this.#server.close();
    this.#cut();
  }

  #cut(): void {
    for (const client of this.#clients) client.destroy();
  }

  #refuse({ host }: URL): never {
    if (this.#refused.size < MAX_REPORTED) this.#refused.add(host);
    throw new Error(`${host} is not allowed.`);
  }

  async #relay(client: Socket): Promise<void> {
    const url = await destinationOf(client);
    const verdict = this.#check(url.href);
    if ("reason" in verdict) this.#refuse(url);
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const found = await checkedAddresses(host, verdict.mayBePrivate).catch((error: unknown) => {
      if (error instanceof CallsealError) this.#refuse(url);
      throw error;
    });
    if (client.destroyed) return;
    const server = connect({
      host,
      port: Number(url.port || 80),
      autoSelectFamily: true,
      lookup: (_host, _options, done) => done(null, found),
    });
    client.on("close", () => server.destroy());
    await once(server, "connect");
    client.write(CONNECTED);
    await pipeline(client, server, client);
  }
}
