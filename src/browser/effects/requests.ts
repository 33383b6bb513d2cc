// Pauses HTTP requests in the browser's own process. Playwright's routes would not do: they let through
// redirects, and what a page sends as it unloads.
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Browser, CDPSession, Page } from "playwright-core";
import type { Outgoing } from "./outgoing.js";

const LOOKUP_MS = 3000;
const MAX_KNOWN_FRAMES = 10_000;
const MAX_AWAITED = 1000;

export interface Watcher {
  readonly isHolding: boolean;
  /** Whether a GET that loads this address into a page or frame comes from a form. */
  isForm(url: string): Promise<boolean>;
  take(request: Outgoing): Promise<void>;
}

interface Paused {
  requestId: string;
  frameId: string;
  resourceType: string;
  redirectedRequestId?: string;
  /** One of these two is set when a request pauses again, at its answer. */
  responseStatusCode?: number;
  responseErrorReason?: string;
  request: {
    method: string;
    url: string;
    headers: Record<string, string>;
    hasPostData?: boolean;
    postDataEntries?: { bytes?: string }[];
  };
}

interface Source {
  contextId: string | undefined;
  isPage: boolean;
}

type OnAnswer = (hasFailed: boolean) => void;
type FrameTree = { frame: { id: string }; childFrames?: FrameTree[] };

const ignore = (): undefined => undefined;

function header({ request }: Paused, name: string): string {
  return Object.entries(request.headers).find(([key]) => key.toLowerCase() === name)?.[1] ?? "";
}

function onlyReads(paused: Paused): boolean {
  const { method } = paused.request;
  // Only the browser can set this header, on a CORS preflight.
  if (method === "OPTIONS") return header(paused, "access-control-request-method") !== "";
  return method === "GET" || method === "HEAD";
}

function bodyOf({ request: { hasPostData, postDataEntries: parts = [] } }: Paused): Buffer | undefined {
  if ((hasPostData && parts.length === 0) || parts.some(({ bytes }) => bytes === undefined)) return undefined;
  return Buffer.concat(parts.map(({ bytes = "" }) => Buffer.from(bytes, "base64")));
}

function holdsFrame({ frame, childFrames = [] }: FrameTree, id: string): boolean {
  return frame.id === id || childFrames.some((child) => holdsFrame(child, id));
}

async function contextIdOf(session: CDPSession): Promise<string | undefined> {
  return (await session.send("Target.getTargetInfo")).targetInfo.browserContextId;
}

/** One for each browser, since it sees the requests of every context. */
class Interceptor {
  readonly watchers = new Map<string | undefined, Watcher>();
  readonly #browser: Browser;
  readonly #session: CDPSession;
  readonly #sources = new Map<string, Source>();
  /** A request that its page gives up on is never heard of again. */
  readonly #awaited = new LRUCache<string, OnAnswer>({ max: MAX_AWAITED });

  constructor(browser: Browser, session: CDPSession) {
    this.#browser = browser;
    this.#session = session;
    session.on("Fetch.requestPaused", (paused) => void this.#route(paused).catch(() => this.#drop(paused)));
  }

  async #route(paused: Paused): Promise<void> {
    if (paused.responseStatusCode !== undefined || paused.responseErrorReason !== undefined) {
      this.#awaited.get(paused.requestId)?.(paused.responseErrorReason !== undefined);
      this.#awaited.delete(paused.requestId);
      return this.#send(paused);
    }
    const { method, url } = paused.request;
    const isDocument = paused.resourceType === "Document";
    // A service worker passes a form on as a request of its own.
    const wantsPage = isDocument || header(paused, "accept").startsWith("text/html");
    const mayBeForm = wantsPage && url.includes("?") && !paused.redirectedRequestId;
    const reads = onlyReads(paused);
    if ((reads && !mayBeForm) || ![...this.watchers.values()].some(({ isHolding }) => isHolding))
      return this.#send(paused);
    const source = await this.#sourceOf(paused.frameId);
    // Its frame has gone, and may have been a guarded one.
    if (!source) return reads ? this.#send(paused) : this.#drop(paused);
    const watcher = this.watchers.get(source.contextId);
    if (!watcher?.isHolding || (reads && !(await watcher.isForm(url)))) return this.#send(paused);
    await watcher.take({
      method,
      url,
      contentType: header(paused, "content-type"),
      body: bodyOf(paused),
      kind: isDocument ? (source.isPage ? "page" : "frame") : "script",
      send: (onAnswer) => this.#send(paused, onAnswer),
      drop: () => this.#drop(paused),
    });
  }

  async #send({ requestId }: Paused, onAnswer?: OnAnswer): Promise<void> {
    if (onAnswer) this.#awaited.set(requestId, onAnswer);
    await this.#session.send("Fetch.continueRequest", {
      requestId,
      ...(onAnswer && { interceptResponse: true }),
    });
  }

  async #drop({ requestId, resourceType }: Paused): Promise<void> {
    // Any other reason would replace the form with an error page.
    const errorReason = resourceType === "Document" ? "Aborted" : "BlockedByClient";
    await this.#session.send("Fetch.failRequest", { requestId, errorReason }).catch(ignore);
  }

  async #sourceOf(frameId: string): Promise<Source | undefined> {
    const source =
      this.#sources.get(frameId) ?? (await this.#asTarget(frameId)) ?? (await this.#asFrame(frameId));
    if (this.#sources.size >= MAX_KNOWN_FRAMES) this.#sources.clear();
    if (source) this.#sources.set(frameId, source);
    return source;
  }

  /** A page, a worker, or a frame in a process of its own. */
  async #asTarget(targetId: string): Promise<Source | undefined> {
    const found = await this.#session.send("Target.getTargetInfo", { targetId }).catch(ignore);
    return (
      found && { contextId: found.targetInfo.browserContextId, isPage: found.targetInfo.type === "page" }
    );
  }

  #asFrame(frameId: string): Promise<Source | undefined> {
    const pages = this.#browser.contexts().flatMap((context) => context.pages());
    const searches = pages
      .flatMap((page) => page.frames())
      .map(async (frame): Promise<Source> => {
        const session = await frame.page().context().newCDPSession(frame);
        try {
          const { frameTree } = await session.send("Page.getFrameTree");
          if (!holdsFrame(frameTree, frameId)) throw new Error("The frame is elsewhere.");
          return { contextId: await contextIdOf(session), isPage: false };
        } finally {
          session.detach().catch(ignore);
        }
      });
    return Promise.race([Promise.any(searches).catch(ignore), sleep(LOOKUP_MS, undefined, { ref: false })]);
  }
}

const direct = new WeakSet<Page>();

/** Behind a service worker, a held form would look like a script's request, while its page hangs. */
export async function bypassServiceWorkers(page: Page): Promise<void> {
  if (direct.has(page)) return;
  direct.add(page);
  const bypass = async (): Promise<void> => {
    const session = await page.context().newCDPSession(page);
    await session.send("Network.enable", { maxTotalBufferSize: 0, maxResourceBufferSize: 0 });
    await session.send("Network.setBypassServiceWorker", { bypass: true });
  };
  await Promise.race([bypass().catch(ignore), sleep(LOOKUP_MS, undefined, { ref: false })]);
}

const interceptors = new WeakMap<Browser, Promise<Interceptor>>();

async function intercept(browser: Browser): Promise<Interceptor> {
  const session = await browser.newBrowserCDPSession();
  const interceptor = new Interceptor(browser, session);
  await session.send("Fetch.enable");
  return interceptor;
}

/** Gives `watcher` each request of `page`'s context that can change a server. Call it before the page loads anything. */
export async function watchRequests(browser: Browser, page: Page, watcher: Watcher): Promise<void> {
  const starting = interceptors.get(browser) ?? intercept(browser);
  interceptors.set(browser, starting);
  const { watchers } = await starting;
  const session = await page.context().newCDPSession(page);
  const contextId = await contextIdOf(session);
  await session.detach();
  watchers.set(contextId, watcher);
  page.context().on("close", () => watchers.delete(contextId));
}
