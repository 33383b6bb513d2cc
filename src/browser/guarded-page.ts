import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { CallsealError } from "../errors.js";
import { Fence } from "../runners/network/fence.js";
import { Outbox } from "./effects/outbox.js";
import { watchRequests } from "./effects/requests.js";
import { Connections } from "./effects/resends.js";

const FIXED = ["proxy", "acceptDownloads", "clientCertificates"] as const;
export type GuardedPageOptions = Omit<BrowserContextOptions, (typeof FIXED)[number]>;

// WebRTC sends UDP, which no proxy sees.
const REMOVE_WEBRTC = "delete globalThis.RTCPeerConnection; delete globalThis.webkitRTCPeerConnection;";

export interface PageGuards {
  fence: Fence;
  outbox: Outbox;
}

const guards = new WeakMap<Page, PageGuards>();

/**
 * A page for `browserTools`, in a context of its own whose every connection is checked.
 * It reaches nothing until `browserTools` names the hosts. Close it with `page.context().close()`.
 *
 * ```ts
 * const page = await guardedPage(await chromium.launch(), { storageState: "login.json" });
 * ```
 */
export async function guardedPage(browser: Browser, options: GuardedPageOptions = {}): Promise<Page> {
  const fixed = FIXED.find((name) => name in options);
  if (fixed) throw new CallsealError("invalid_option", `guardedPage cannot take the option "${fixed}".`);
  if (browser.browserType().name() !== "chromium") {
    throw new CallsealError("invalid_option", "guardedPage needs Chromium.");
  }
  const fence = new Fence();
  let outbox: Outbox | undefined;
  try {
    const connections = new Connections();
    const server = await fence.listen({
      ready: () => outbox?.workers.closed(),
      carry: (...ends) => connections.carry(...ends),
      beforeCut: () => connections.beforeCut(),
    });
    // Without "<-loopback>", Chromium goes straight to loopback and link-local addresses.
    const proxy = { server, bypass: "<-loopback>" };
    const context = await browser.newContext({ ...options, proxy, acceptDownloads: false });
    context.on("close", () => fence.close());
    await context.addInitScript(REMOVE_WEBRTC);
    outbox = new Outbox(context, connections);
    await outbox.watch();
    const page = await context.newPage();
    await watchRequests(browser, page, outbox);
    guards.set(page, { fence, outbox });
    return page;
  } catch (error) {
    fence.close();
    throw error;
  }
}

export function guardsOf(page: Page): PageGuards {
  const found = guards.get(page);
  if (found) return found;
  throw new CallsealError(
    "invalid_option",
    "browserTools: make the page with guardedPage(browser). The connections of another page cannot be checked.",
  );
}
