// Promise 3 in a browser. When a reused connection closes with no answer, Chromium sends its request again, below
// anything that can pause it. It does not after a malformed answer, so the proxy gives it one before the close.
import type { Socket } from "node:net";
import { Transform } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

/** Two lengths are an error in HTTP. In TLS it is a bad record, and long enough to spoil one that was cut short. */
const MALFORMED = "HTTP/1.1 502 Dropped\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n".padEnd(20_000);
const TLS_HANDSHAKE = 0x16;
const TLS_HEADER_BYTES = 5;
/** The headers of TLS's goodbye, in 1.3 and under each cipher of 1.2. It would read as a clean close. */
const GOODBYES = ["1703030013", "1503030012", "150303001a", "1503030030"].map((hex) =>
  Buffer.from(hex, "hex"),
);
/** In TLS 1.3, two bytes of data look the same. The server's close tells them apart. */
const GOODBYE_MS = 250;
/** For the browser to report an answer that came just before the close. */
const REPORT_MS = 1000;

/** An approved request that has no answer yet. It resolves when one starts, or the request fails. */
type Flight = Promise<void>;

function goodbyeAt(chunk: Buffer): number {
  for (const header of GOODBYES) {
    const at = chunk.length - TLS_HEADER_BYTES - header.readUInt16BE(3);
    if (at >= 0 && header.equals(chunk.subarray(at, at + TLS_HEADER_BYTES))) return at;
  }
  return chunk.length;
}

function destinationOf({ protocol, hostname, port }: URL): string {
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

/** TLS hides which request a connection carries, so any on which the browser has written since may be the one. */
class Connection {
  /** Each is true once the browser has written since it began. */
  readonly flights = new Map<Flight, boolean>();
  readonly #browser: Socket;
  readonly #replies: Transform;
  #isTls: boolean | undefined;
  #browserSpokeLast = false;
  #serverSpokeAt = 0;
  #goodbye: Buffer | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(browser: Socket, server: Socket) {
    this.#browser = browser;
    this.#replies = new Transform({
      transform: (chunk, _encoding, done) => done(null, this.#pass(chunk)),
      flush: (done) => void this.#lastWords().then((words) => done(null, words)),
    });
    browser.pipe(server);
    browser.on("data", (chunk: Buffer) => {
      this.#isTls ??= chunk[0] === TLS_HANDSHAKE;
      this.#browserSpokeLast = true;
      for (const flight of this.flights.keys()) this.flights.set(flight, true);
    });
    server.pipe(this.#replies).pipe(browser);
    server
      .on("error", () => {})
      .on("close", () => {
        this.#replies.end();
        browser.unpipe(server).resume();
      });
  }

  beforeCut(): void {
    if (this.#mayBeRepeated) this.#browser.write(MALFORMED);
  }

  get #mayBeRepeated(): boolean {
    return this.#carried.length > 0 && (this.#isTls || this.#browserSpokeLast);
  }

  get #carried(): Flight[] {
    return [...this.flights].flatMap(([flight, hasWritten]) => (hasWritten ? [flight] : []));
  }

  #pass(chunk: Buffer): Buffer | undefined {
    this.#passGoodbye();
    this.#browserSpokeLast = false;
    const at = this.#isTls && this.#carried.length > 0 ? goodbyeAt(chunk) : chunk.length;
    if (at > 0) this.#serverSpokeAt = performance.now();
    if (at === chunk.length) return chunk;
    this.#goodbye = chunk.subarray(at);
    // The event loop reads a close that is waiting before it runs an immediate.
    this.#timer = setTimeout(() => setImmediate(() => this.#timer && this.#passGoodbye()), GOODBYE_MS);
    return at > 0 ? chunk.subarray(0, at) : undefined;
  }

  #takeGoodbye(): Buffer | undefined {
    const goodbye = this.#goodbye;
    clearTimeout(this.#timer);
    this.#goodbye = this.#timer = undefined;
    return goodbye;
  }

  #passGoodbye(): void {
    const goodbye = this.#takeGoodbye();
    if (goodbye) this.#replies.push(goodbye);
  }

  async #lastWords(): Promise<Buffer | string | undefined> {
    const goodbye = this.#takeGoodbye();
    // An answer with no length ends at the close, which must then be clean.
    const leftMs = this.#serverSpokeAt + REPORT_MS - performance.now();
    if (this.#isTls && this.#mayBeRepeated && leftMs > 0)
      await Promise.race([Promise.all(this.#carried), sleep(leftMs, undefined, { ref: false })]);
    return this.#mayBeRepeated ? MALFORMED : goodbye;
  }
}

/** One browser context's connections. */
export class Connections {
  readonly #destinations = new Map<Connection, string>();

  carry(browser: Socket, server: Socket, url: URL): void {
    const connection = new Connection(browser, server);
    this.#destinations.set(connection, destinationOf(url));
    browser.once("close", () => this.#destinations.delete(connection));
  }

  beforeCut(): void {
    for (const connection of this.#destinations.keys()) connection.beforeCut();
  }

  /** Call it just before a request leaves. Chromium repeats none on a connection that it opens for that request. */
  sendOnce(url: string, flight: Flight): void {
    const destination = destinationOf(new URL(url));
    for (const [{ flights }, other] of this.#destinations) {
      if (other !== destination) continue;
      flights.set(flight, false);
      void flight.then(() => flights.delete(flight));
    }
  }
}
