import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { CallsealError } from "../errors.js";
import type { Fence } from "../runners/network/fence.js";
import type { Call } from "../tools/builtin.js";
import { page as textPage } from "../tools/text.js";
import { type DialogAnswer, Dialogs } from "./act/dialogs.js";
import { actOn, type ElementAction, refusal } from "./act/input.js";
import { type Outbox, WAITING_NOTE } from "./effects/outbox.js";
import type { ApprovedForm } from "./effects/permits.js";
import { runIn, visibleFrames } from "./frames.js";
import type { Claim } from "./page-calls.js";
import { Addresses } from "./read/addresses.js";
import { coveredScreenshot } from "./read/screenshot.js";
import { readPage } from "./read/snapshot.js";

const SETTLE_MS = 200;
const LOAD_MS = 5000;
const ANIMATION_MS = 1000;
const POLL_MS = 50;
/** Chromium itself asks this host about every form. It is blocked, but is no news about the page. */
const AUTOFILL_HOST = "content-autofill.googleapis.com:443";

/** Says what an action failed to do, once the page has settled. */
type Outcome = () => Promise<string | undefined>;
type Until = { text?: string | undefined; gone: boolean; seconds: number };

/** The page that the tools work on: the open tab that was last opened or chosen. */
export class Tab {
  readonly #first: Page;
  readonly #fence: Fence;
  readonly #outbox: Outbox;
  readonly #dialogs: Dialogs;
  readonly #addresses: Addresses;
  #chosen: Page | undefined;

  constructor(first: Page, fence: Fence, outbox: Outbox) {
    this.#first = first;
    this.#fence = fence;
    this.#outbox = outbox;
    this.#addresses = new Addresses(outbox.passwords);
    this.#dialogs = new Dialogs(first.context());
    first.context().on("page", () => {
      this.#chosen = undefined;
    });
  }

  get #pages(): Page[] {
    return this.#first.context().pages();
  }

  get #page(): Page {
    return this.#chosen && !this.#chosen.isClosed() ? this.#chosen : (this.#pages.at(-1) ?? this.#first);
  }

  /** Every action runs through here: its input, a wait for the page to settle, and a reading. */
  async perform(call: Call, input: () => Promise<Outcome | undefined>, form?: ApprovedForm): Promise<string> {
    this.#refuseDuringDialog();
    return this.#outbox.act(call, (acting) => this.afterwards(acting, input), form);
  }

  async afterwards(call: Call, input?: () => Promise<Outcome | undefined>): Promise<string> {
    const note = await this.#dialogs.until(async () => {
      const outcome = await input?.();
      await this.#settle();
      return outcome?.();
    });
    // A held form has answered the call already, and another reading would use up the notes.
    call.signal?.throwIfAborted();
    // The input was given, so a page that is still moving must not make it look failed.
    const reading = await this.#read(0, call).catch(() => "The page is still loading: use browser_read.");
    return note ? `${note}\n${reading}` : reading;
  }

  open(url: string, call: Call): Promise<string> {
    this.#fence.allow(call.rule);
    return this.perform(call, async () => {
      await Promise.all(this.#pages.slice(1).map((popup) => popup.close()));
      await this.#navigate(
        this.#first.goto(url, { waitUntil: "domcontentloaded", timeout: call.rule.timeoutMs }),
      );
      return undefined;
    });
  }

  act(
    element: Claim & { ref: string },
    action: ElementAction,
    call: Call,
    form?: ApprovedForm,
  ): Promise<string> {
    this.#fence.allow(call.rule);
    const { url, target } = element;
    const real = {
      ...element,
      url: this.#addresses.real(url),
      target: target && this.#addresses.real(target),
    };
    return this.perform(call, () => actOn(this.#page, real, action, call.signal), form);
  }

  async answer(answer: DialogAnswer, call: Call): Promise<string> {
    this.#fence.allow(call.rule);
    return this.perform(call, this.#dialogs.take(answer));
  }

  back(call: Call): Promise<string> {
    return this.perform(call, async () => {
      const page = this.#page;
      const session = await page.context().newCDPSession(page);
      const { currentIndex, entries } = await session.send("Page.getNavigationHistory");
      await session.detach();
      const earlier = entries[currentIndex - 1]?.url;
      if (!earlier || earlier === "about:blank") throw refusal("This tab has no earlier page.");
      await this.#navigate(page.goBack({ waitUntil: "domcontentloaded", timeout: call.rule.timeoutMs }));
      return undefined;
    });
  }

  async tabs(index: number | undefined, close: boolean, call: Call): Promise<string> {
    if (index === undefined && !close) {
      const line = (page: Page, at: number): string =>
        JSON.stringify({ index: at, url: page.url(), current: page === this.#page || undefined });
      return this.#addresses.masked(this.#pages.map(line).join("\n"));
    }
    const page = index === undefined ? this.#page : this.#pages[index];
    if (!page) throw refusal("There is no such tab.");
    if (close && page === this.#first) throw refusal("The first tab stays open.");
    return this.perform(call, async () => {
      if (!close) this.#chosen = page;
      await (close ? page.close() : page.bringToFront());
      return undefined;
    });
  }

  read(offset: number, call: Call): Promise<string> {
    return this.#outbox.look(call, (looking) => this.#read(offset, looking));
  }

  async #read(offset: number, call: Call): Promise<string> {
    const { text, notes = [] } = (await this.#dialogs.until(() => readPage(this.#page))) ?? {};
    const bytes = Buffer.from(this.#addresses.masked(text ?? ""));
    const source = { size: bytes.length, read: (start: number, end: number) => bytes.subarray(start, end) };
    const shown = text === undefined ? this.#dialogs.question : await textPage(source, offset, call);
    const tabs = this.#pages.length > 1 && `[${this.#pages.length} tabs are open. browser_tabs lists them.]`;
    return [this.#refusals(), ...this.#dialogs.takeAlerts(), tabs, ...notes, shown]
      .filter(Boolean)
      .join("\n");
  }

  wait(until: Until, call: Call): Promise<string> {
    return this.#outbox.look(call, (looking) => this.#wait(until, looking));
  }

  async #wait(until: Until, call: Call): Promise<string> {
    const { text, gone, seconds } = until;
    const end = performance.now() + seconds * 1000;
    // The reading is searched, so that waiting cannot probe hidden text or a secret.
    const isMet = async (wanted: string): Promise<boolean> => {
      const page = await readPage(this.#page).catch(() => undefined);
      return (
        page !== undefined &&
        call.secrets.detector.text(this.#addresses.masked(page.text)).includes(wanted) !== gone
      );
    };
    let isDone = false;
    while (!isDone && !this.#dialogs.question && performance.now() < end) {
      isDone = text !== undefined && (await this.#dialogs.until(() => isMet(text))) === true;
      if (!isDone) await sleep(SETTLE_MS, undefined, { signal: call.signal });
    }
    const note =
      text === undefined || isDone ? "" : `[The text ${gone ? "is still there" : "did not appear"}.]\n`;
    return note + (await this.#read(0, call));
  }

  async screenshot({ secrets: { detector } }: Call): Promise<Buffer> {
    if (this.#outbox.isPageWaiting) throw refusal(WAITING_NOTE);
    const isSecret = (text: string): boolean => detector.text(text) !== text;
    const image = await this.#dialogs.until(() => coveredScreenshot(this.#page, isSecret));
    if (!image) throw refusal(this.#dialogs.question ?? "");
    return image;
  }

  async cookiesFor(url: string): Promise<string> {
    const cookies = await this.#first.context().cookies(url);
    return cookies.map(({ name, value }) => `${name}=${value}`).join("; ");
  }

  #refuseDuringDialog(): void {
    const { question } = this.#dialogs;
    if (question) throw refusal(question);
  }

  async #navigate(navigation: Promise<unknown>): Promise<void> {
    try {
      await navigation;
    } catch (error) {
      // Chromium's error page would interrupt the next navigation.
      await this.#settle();
      const refused = this.#refusals();
      throw refused ? new CallsealError("url_refused", `The page did not open. ${refused}`) : error;
    }
  }

  async #settle(): Promise<void> {
    await sleep(SETTLE_MS);
    await this.#page.waitForLoadState("load", { timeout: LOAD_MS }).catch(() => {});
    // A menu that is still fading in would be left out as hidden.
    const isAnimating = async (): Promise<boolean> => {
      const { worlds } = await visibleFrames(this.#page);
      return (await Promise.all(worlds.map((world) => runIn(world, "isAnimating")))).includes(true);
    };
    const end = performance.now() + ANIMATION_MS;
    while (performance.now() < end && (await isAnimating().catch(() => false))) await sleep(POLL_MS);
  }

  #refusals(): string {
    const hosts = this.#fence.takeRefused().filter((host) => host !== AUTOFILL_HOST);
    return hosts.length > 0 ? `[The URL policy blocked connections to: ${hosts.join(", ")}.]` : "";
  }
}
