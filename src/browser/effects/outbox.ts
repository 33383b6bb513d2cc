// Promise 5 in a browser: once the agent has used a page, nothing that can change a server leaves it unapproved.
import { randomBytes } from "node:crypto";
import type { BrowserContext } from "playwright-core";
import { CallsealError } from "../../errors.js";
import type { Call } from "../../tools/builtin.js";
import { describe, type Masking } from "./describe.js";
import { Forms } from "./forms.js";
import { type Outgoing, WEBSOCKET } from "./outgoing.js";
import { type AllowedRequest, type ApprovedForm, isAllowed, isApprovedForm } from "./permits.js";
import { bypassServiceWorkers, type Watcher } from "./requests.js";
import type { Connections } from "./resends.js";
import { WorkerSockets, watchSockets } from "./sockets.js";

const MAX_HELD = 50;
const MAX_NAMED = 5;

/** What the model repeats to `browser_send`, and so what a person signs. */
export interface Shown {
  /** Random, and used once. It names bytes that can no longer change. */
  id: string;
  method: string;
  url: string;
  body: string;
}

interface Held {
  request: Outgoing;
  body: Buffer;
  stopsPage: boolean;
  shown?: Shown;
}

/** Makes a tool's reply. Its signal aborts if the page starts to wait for a held form. */
type Work = (call: Call) => Promise<string>;

const HELD_NOTE =
  "[Held, and NOT sent yet. To send one, give its line to browser_send. Your next action on the page drops the rest.]";
export const WAITING_NOTE =
  "The page waits for its held form or request, and cannot be read until that is sent or dropped.";

export class Outbox implements Watcher {
  allowed: readonly AllowedRequest[] = [];
  /** False until the agent's first action, so that the application can sign in. */
  isHolding = false;
  readonly workers: WorkerSockets;
  readonly #context: BrowserContext;
  readonly #connections: Connections;
  readonly #forms = new Forms();
  readonly #held = new Set<Held>();
  #dropped: { request: Pick<Outgoing, "method" | "url">; why: string }[] = [];
  readonly #unanswered: string[] = [];
  #form: ApprovedForm | undefined;
  #onPageWaits: (() => void) | undefined;

  constructor(context: BrowserContext, connections: Connections) {
    this.#connections = connections;
    this.#context = context;
    this.workers = new WorkerSockets(context, this);
    context.on("close", () => void this.#dropAll());
  }

  /** Call it before the context has a page. */
  async watch(): Promise<void> {
    await this.#forms.watch(this.#context);
    await watchSockets(this.#context, this);
  }

  /** Those that were typed into a page. */
  get passwords(): ReadonlySet<string> {
    return this.#forms.passwords;
  }

  get isPageWaiting(): boolean {
    return this.#waiting() !== undefined;
  }

  isForm(url: string): Promise<boolean> {
    return this.#forms.isTarget(url);
  }

  async take(request: Outgoing): Promise<void> {
    if (isAllowed(this.allowed, request)) return request.send().catch(() => {});
    if (await this.#spendsForm(request)) return this.#sendOnce(request).catch(() => {});
    if (!request.body) return this.#drop(request, "its body is a stream or a file that cannot be shown");
    if (this.#held.size >= MAX_HELD && request.kind !== "page")
      return this.#drop(request, "too many are held");
    // Only a page's newest form is still on its way.
    const stale = request.kind === "page" ? this.#waiting() : undefined;
    const held = { request, body: request.body, stopsPage: request.kind === "page" };
    this.#held.add(held);
    held.stopsPage ||= await this.#forms.isSynchronous(request.url);
    if (held.stopsPage && this.#held.has(held)) this.#onPageWaits?.();
    if (stale && this.#held.delete(stale)) await this.#drop(stale.request, "a newer form replaced it");
  }

  /** Every action runs through this. While it does, `form` may be sent once. */
  async act(call: Call, work: Work, form?: ApprovedForm): Promise<string> {
    this.isHolding = true;
    await this.#dropAll();
    await Promise.all([this.workers.closeAll(), ...this.#context.pages().map(bypassServiceWorkers)]);
    this.#forms.forgetLastAction();
    this.#form = form;
    try {
      return await this.look(call, work);
    } finally {
      this.#form = undefined;
    }
  }

  /** Gives `work`'s reply, after the requests that are held or were dropped. */
  async look(call: Call, work: Work): Promise<string> {
    const reply = this.isPageWaiting ? WAITING_NOTE : await this.#untilPageWaits(call, work);
    const notes = await this.#notes(call);
    return [...notes, reply].join("\n");
  }

  /** Sends the held request that `asked` describes, once. */
  async release(asked: Shown): Promise<void> {
    const held = [...this.#held].find(({ shown }) => shown?.id === asked.id);
    if (!held) throw notSent("No such request is held: it was sent or dropped. Read the page again.");
    const wrong = (["method", "url", "body"] as const).find((key) => asked[key] !== held.shown?.[key]);
    if (wrong) throw notSent(`The argument "${wrong}" is not what is held. Copy it from the request's line.`);
    this.#held.delete(held);
    await this.#sendOnce(held.request).catch(() => {
      throw notSent("The page gave up on this request while it waited. Repeat the action that made it.");
    });
  }

  async #sendOnce(request: Outgoing): Promise<void> {
    if (request.method === WEBSOCKET) return request.send();
    let end = (): void => {};
    const flight = new Promise<void>((resolve) => {
      end = resolve;
    });
    this.#connections.sendOnce(request.url, flight);
    try {
      await request.send((hasFailed) => {
        if (hasFailed) this.#unanswered.push(nameOf(request));
        end();
      });
    } catch (error) {
      end();
      throw error;
    }
  }

  #waiting(): Held | undefined {
    return [...this.#held].find(({ stopsPage }) => stopsPage);
  }

  /** Chromium answers nothing about a page whose navigation is paused. */
  async #untilPageWaits(call: Call, work: Work): Promise<string> {
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, ...(call.signal ? [call.signal] : [])]);
    const waits = new Promise<string>((resolve) => {
      this.#onPageWaits = () => {
        resolve(WAITING_NOTE);
        stop.abort();
      };
    });
    return Promise.race([waits, work({ ...call, signal })]);
  }

  async #spendsForm(request: Outgoing): Promise<boolean> {
    const form = this.#form;
    if (
      !form ||
      !(await isApprovedForm(form, request, this.#forms).catch(() => false)) ||
      this.#form !== form
    )
      return false;
    this.#form = undefined;
    return true;
  }

  async #drop(request: Outgoing, why: string): Promise<void> {
    if (this.#dropped.length < 2 * MAX_HELD)
      this.#dropped.push({ request: { method: request.method, url: request.url }, why });
    await request.drop();
  }

  async #dropAll(): Promise<void> {
    const held = [...this.#held];
    this.#held.clear();
    await Promise.all(held.map(({ request }) => this.#drop(request, "it was not released")));
  }

  async #notes({ secrets, room }: Call): Promise<string[]> {
    const masking: Masking = { detector: secrets.detector, passwords: this.#forms.passwords };
    const dropped = this.#dropped.splice(0);
    const notes = dropped
      .slice(0, MAX_NAMED)
      .map(({ request, why }) => `[Dropped ${nameOf(request)}: ${why}.]`);
    if (dropped.length > MAX_NAMED) notes.push("[More requests were dropped.]");
    for (const name of this.#unanswered.splice(0))
      notes.push(`[${name} got no answer. The server may have acted on it: check before you repeat it.]`);
    if (this.#held.size > 0) notes.push(HELD_NOTE);
    let left = room;
    // The form that the page waits for comes first.
    for (const held of new Set([this.#waiting() ?? [], ...this.#held].flat())) {
      if (left <= 0) return [...notes, "[More are held. They are listed once these are sent.]"];
      held.shown ??= {
        id: randomBytes(6).toString("hex"),
        ...(await describe(held.request, held.body, masking)),
      };
      const line = JSON.stringify(held.shown);
      left -= Buffer.byteLength(line);
      notes.push(line);
    }
    return notes;
  }
}

function nameOf({ method, url }: Pick<Outgoing, "method" | "url">): string {
  return `${method} ${/^[^?]{0,200}/.exec(url)}`;
}

function notSent(why: string): CallsealError {
  return new CallsealError("conflict", `Nothing was sent. ${why}`);
}
