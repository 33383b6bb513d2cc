// Which way a request to the service goes: through a proxy, through the application's dispatcher, or direct.
import { BlockList, isIP } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import type * as Undici from "undici";
import { CallsealError } from "../../errors.js";
import { Lazy } from "../../lazy.js";

/** Where every version of undici, Node's own included, keeps the global dispatcher. */
const GLOBAL = Symbol.for("undici.globalDispatcher.1");

const globalDispatcher = (): Undici.Dispatcher | undefined => Reflect.get(globalThis, GLOBAL);

export const isLoopback = ({ hostname }: URL): boolean =>
  /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

const variable = (name: string): string | undefined =>
  process.env[name.toLowerCase()]?.trim() || process.env[name]?.trim() || undefined;

function inRange(address: string, range: string): boolean {
  const [, network = "", bits] = /^(.+)\/(\d+)$/.exec(range) ?? [];
  const version = isIP(network);
  if (!version || version !== isIP(address) || Number(bits) > (version === 4 ? 32 : 128)) return false;
  const [list, family] = [new BlockList(), version === 4 ? "ipv4" : "ipv6"] as const;
  list.addSubnet(network, Number(bits), family);
  return list.check(address, family);
}

/** Whether `NO_PROXY` lists the host, a domain above it, its range or `*`. An entry may name a port. */
function isExempt(url: URL): boolean {
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const entries = (variable("NO_PROXY") ?? "").toLowerCase().split(/[\s,]+/);
  return entries.filter(Boolean).some((entry) => {
    const name = entry.replace(/^\*?\./, "");
    const spellings = [host, url.hostname, `${url.hostname}:${port}`];
    return entry === "*" || inRange(host, entry) || spellings.some((each) => `.${each}`.endsWith(`.${name}`));
  });
}

/** The error leaves the text out, since it may hold a password. */
function proxyUrl(text: string, source: string): URL {
  const whole = text.includes("://") ? text : `http://${text}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  // An unescaped "/", "?" or "#" in a password would turn its first part into the host.
  if (url && /^https?:$/.test(url.protocol) && !`${url.pathname}${url.search}${url.hash}`.includes("@"))
    return url;
  throw new CallsealError(
    "invalid_option",
    `${source} must be an http:// or https:// URL, with any password percent-encoded.`,
  );
}

export class Route {
  readonly #isLoopback: boolean;
  readonly #isAsked: boolean;
  readonly #proxy: { url: string; source: string } | undefined;
  readonly #own = new Lazy(() => this.#open());

  /** `asked` is the `proxy` setting: a URL, or `false` for none. */
  constructor(service: URL, asked: string | false | undefined) {
    this.#isLoopback = isLoopback(service);
    this.#isAsked = asked !== undefined;
    const name = service.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
    const url = asked ?? (this.#isLoopback || isExempt(service) ? undefined : variable(name));
    this.#proxy = url ? { url, source: asked ? "The service's proxy" : name } : undefined;
  }

  /** Asked for each request, since the application may set its dispatcher at any time. */
  dispatcher(): Undici.Dispatcher | Promise<Undici.Dispatcher> {
    const shared = this.#isAsked ? undefined : globalDispatcher();
    if (!shared) return this.#own.get();
    const kind = shared.constructor.name;
    // A plain `Agent` is the default, and knows no proxy. To a proxy, loopback is another machine.
    const isPassedOver = this.#proxy ? kind === "Agent" : this.#isLoopback && kind.includes("Proxy");
    return isPassedOver ? this.#own.get() : shared;
  }

  async close(): Promise<void> {
    await (await this.#own.ifOpen())?.destroy();
  }

  async #open(): Promise<Undici.Dispatcher> {
    const { Agent, ProxyAgent } = await import("undici");
    if (!this.#proxy) return new Agent();
    // The credentials go in a header alone, so no URL in an error can hold them.
    const { origin, username, password } = proxyUrl(this.#proxy.url, this.#proxy.source);
    const credentials = Buffer.from(percentDecode(`${username}:${password}`)).toString("base64");
    const token = username || password ? `Basic ${credentials}` : undefined;
    // HTTPS is still tunnelled. Many proxies refuse a tunnel to any other port.
    return new ProxyAgent({ uri: origin, token, proxyTunnel: false });
  }
}
