import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { CallsealError } from "../errors.js";
import type { Fence } from "../runners/network/fence.js";
import type { Call } from "../tools/builtin.js";
import { page as textPage } from "../tools/text.js";
import { runIn, visibleFrames } from "./frames.js";
import type { Action, Claim } from "./page-calls.js";

const SETTLE_MS = 200;
const LOAD_MS = 5000;

/** The page that the tools work on: the newest pop-up that is still open, else the first page. */
export class Tab {
  readonly #first: Page;
  readonly #fence: Fence;

  constructor(first: Page, fence: Fence) {
    this.#first = first;
    this.#fence = fence;
  }

  get #page(): Page {
    return this.#first.context().pages().at(-1) ?? this.#first;
  }

  async open(url: string, call: Call): Promise<string> {
    this.#fence.allow(call.rule);
    const popups = this.#first.context().pages().slice(1);
    await Promise.all(popups.map((popup) => popup.close()));
    try {
      await this.#first.goto(url, { waitUntil: "domcontentloaded", timeout: call.rule.timeoutMs });
    } catch (error) {
      // Chromium's error page would interrupt the next navigation.
      await this.#settle();
      const refused = this.#refusals();
      throw refused ? new CallsealError("url_refused", `The page did not open. ${refused}`) : error;
    }
    await this.#settle();
    return this.read(0, call);
  }

  async read(offset: number, call: Call): Promise<string> {
    const { worlds, hidden: frames } = await visibleFrames(this.#page);
    const readings = await Promise.all(worlds.map((world) => runIn(world, "read")));
    const hidden = readings.reduce((sum, reading) => sum + reading.hidden, 0);
    const notes = [
      this.#refusals(),
      hidden + frames > 0 && `[Left out as hidden: ${hidden} pieces of text, ${frames} frames.]`,
      readings.some(({ heldBack }) => heldBack) && "[A form was held back. Use browser_submit to send it.]",
    ];
    const parts = readings.map(({ url, text }, index) => `${index ? "Frame" : "Page"} url: ${url}\n${text}`);
    const bytes = Buffer.from(parts.join("\n\n").replaceAll("\0", ""));
    const shown = await textPage(
      { size: bytes.length, read: (start, end) => bytes.subarray(start, end) },
      offset,
      call,
    );
    return [...notes, shown].filter(Boolean).join("\n");
  }

  async act({ ref, ...claim }: Claim & { ref: string }, action: Action, call: Call): Promise<string> {
    this.#fence.allow(call.rule);
    for (const world of (await visibleFrames(this.#page)).worlds) {
      if (!(await runIn(world, "hasRef", ref))) continue;
      call.signal?.throwIfAborted();
      const problem = await runIn(world, "act", ref, claim, action);
      if (problem) throw new CallsealError("conflict", `Nothing was done. ${problem}`);
      await this.#settle();
      // The action happened, so a page that is still moving must not make it look failed.
      return this.read(0, call).catch(() => "Done. The page is still loading: use browser_read.");
    }
    throw new CallsealError("conflict", "Nothing was done. The page has no such ref now. Read it again.");
  }

  async cookiesFor(url: string): Promise<string> {
    const cookies = await this.#first.context().cookies(url);
    return cookies.map(({ name, value }) => `${name}=${value}`).join("; ");
  }

  async #settle(): Promise<void> {
    await sleep(SETTLE_MS);
    await this.#page.waitForLoadState("load", { timeout: LOAD_MS }).catch(() => {});
  }

  #refusals(): string {
    const hosts = this.#fence.takeRefused();
    return hosts.length > 0 ? `[The URL policy blocked connections to: ${hosts.join(", ")}.]` : "";
  }
}
