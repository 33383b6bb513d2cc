// A command's way to the listed hosts: a port in its own network, which leads through a Unix socket to the proxy.
import { randomBytes } from "node:crypto";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { printable } from "../../../visible.js";
import type { ExecResult } from "../../jail.js";
import { Fence } from "../../network/fence.js";
import { quote } from "../../quote.js";
import type { Mount } from "../layout.js";
import { listsHosts, type Settings } from "../options.js";
import { privateFolder } from "./private-folder.js";

const SOCKET = "/run/callseal/proxy";
/** Above the ports that Linux hands out, and those that tests choose. */
const PORT = 61_080;
const LOOPBACK = /^(localhost|127\.0\.0\.1):(\d+)$/;
const UNREACHABLE =
  /EAI_AGAIN|ENOTFOUND|ENETUNREACH|Could(n't| not) resolve host|failure in name resolution|Network is unreachable|UnknownHostException/i;
const HOW_TO_ALLOW =
  "The user can allow a host with allowedDomains, or with --allow-domain HOST for callseal agent.";

/** Runs in the sandbox. Programs do not ask a proxy for localhost, so each listed local port is carried over whole. */
const BRIDGE = `const net = require("node:net");
const serve = ([host, port]) => new Promise((ready) => net.createServer({ allowHalfOpen: true }, (client) => {
  const proxy = net.connect("${SOCKET}");
  const join = () => client.pipe(proxy).pipe(client);
  for (const end of [client, proxy]) end.on("error", () => [client, proxy].forEach((each) => each.destroy()));
  if (!host) return join();
  proxy.write("CONNECT " + host + ":" + port + " HTTP/1.1\\r\\n\\r\\n");
  proxy.once("data", (reply) => {
    const end = reply.indexOf("\\r\\n\\r\\n") + 4;
    if (!reply.includes(" 200 OK\\r\\n")) return client.destroy();
    client.write(reply.subarray(end));
    join();
  });
}).on("error", ready).listen(port, "127.0.0.1", ready));
Promise.all(JSON.parse(process.argv[1]).map(serve)).then(() => console.log());`;

/** Shell code that starts the bridge, and waits until it listens. */
export function startBridge(settings: Settings): string {
  if (!listsHosts(settings)) return "";
  const local = settings.privateHosts.flatMap((host) => {
    const [, name, port] = LOOPBACK.exec(host) ?? [];
    return name ? [[name, Number(port)]] : [];
  });
  const words = [realpathSync(process.execPath), "-e", BRIDGE, JSON.stringify([["", PORT], ...local])];
  // From a subshell, so that the command's own `wait` does not wait for it.
  return `read -r < <(cd /; ${words.map(quote).join(" ")} </dev/null 2>/dev/null 3<&- &) || exit; `;
}

export function networkVariables(settings: Settings): Record<string, string> {
  // Package managers would otherwise retry for minutes.
  if (!listsHosts(settings)) return { npm_config_fetch_retries: "0", PIP_RETRIES: "0", CARGO_NET_RETRY: "0" };
  const proxy = `http://127.0.0.1:${PORT}`;
  const variables = { http_proxy: proxy, https_proxy: proxy, no_proxy: "localhost,127.0.0.1,::1" };
  const upper = Object.entries(variables).map(([name, value]) => [name.toUpperCase(), value]);
  return { ...variables, ...Object.fromEntries(upper), NODE_USE_ENV_PROXY: "1" };
}

/** One conversation's proxy, so that no other learns which hosts it tried. */
export class Network {
  readonly ready: Promise<void> | undefined;
  readonly mounts: Mount[] = [];
  readonly #fence: Fence | undefined;
  readonly #isCutOff: boolean;

  constructor(settings: Settings) {
    this.#isCutOff = !listsHosts(settings);
    // sandbox-runtime has a proxy of its own.
    if (this.#isCutOff || settings.backend !== "bubblewrap") return;
    const source = join(privateFolder(), randomBytes(6).toString("hex"));
    this.#fence = new Fence();
    this.#fence.allow(settings);
    this.ready = this.#fence.listenAt(source);
    this.mounts.push({ access: "read", path: SOCKET, source });
  }

  /** Why a command could not reach what it tried to. */
  notesOn({ stdout, stderr }: ExecResult): string[] {
    const blocked = this.#fence?.takeRefused() ?? [];
    if (blocked.length > 0)
      return [`The sandbox blocked ${printable(blocked.join(", "), 500)}. ${HOW_TO_ALLOW}`];
    const hasTried = this.#isCutOff && [stdout, stderr].some((text) => UNREACHABLE.test(text.slice(-5000)));
    return hasTried ? [`The sandbox has no network. ${HOW_TO_ALLOW}`] : [];
  }

  close(): void {
    this.#fence?.close();
  }
}
