import { EventEmitter } from "node:events";
import type { BrowserContext, Dialog } from "playwright-core";
import { CallsealError } from "../../errors.js";

export interface DialogAnswer {
  url: string;
  message: string;
  accept: boolean;
  text?: string | undefined;
}

const MAX_ALERTS = 10;
const MAX_CHARACTERS = 2000;
const shorten = (text: string): string => text.slice(0, MAX_CHARACTERS).toWellFormed();
const claimOf = (dialog: Dialog): { url: string; message: string } => ({
  url: dialog.page()?.url() ?? "",
  message: shorten(dialog.message()),
});

/** Keeps each question that a page asks open until the model answers it. Playwright would cancel it. */
export class Dialogs {
  #open: Dialog[] = [];
  readonly #alerts: string[] = [];
  readonly #events = new EventEmitter();

  constructor(context: BrowserContext) {
    context.on("dialog", (dialog) => {
      if (dialog.type() === "alert") {
        if (this.#alerts.length < MAX_ALERTS) this.#alerts.push(shorten(dialog.message()));
        dialog.accept().catch(() => {});
      } else {
        // A page has one dialog at a time, so an earlier one was closed by other code.
        this.#open = [...this.#open.filter((other) => other.page() !== dialog.page()), dialog];
        this.#events.emit("open");
      }
    });
  }

  get #first(): Dialog | undefined {
    return this.#open.find((dialog) => !dialog.page()?.isClosed());
  }

  /** What stands in place of a reading while a dialog is open. */
  get question(): string | undefined {
    const dialog = this.#first;
    if (!dialog) return undefined;
    const line = {
      dialog: dialog.type(),
      ...claimOf(dialog),
      text: shorten(dialog.defaultValue()) || undefined,
    };
    return `[The page has stopped to ask, and goes no further until you answer with browser_dialog.]\n${JSON.stringify(line)}`;
  }

  takeAlerts(): string[] {
    return this.#alerts.splice(0).map((message) => `[The page showed an alert: ${JSON.stringify(message)}]`);
  }

  /** A page with a dialog answers nothing, so `work` is given up, with undefined, once one is open. */
  async until<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    if (this.#first) return undefined;
    let onOpen = (): void => {};
    const opened = new Promise<undefined>((resolve) => {
      onOpen = () => resolve(undefined);
    });
    this.#events.on("open", onOpen);
    return Promise.race([work(), opened]).finally(() => this.#events.off("open", onOpen));
  }

  /** Takes the dialog that `answer` names off the list, and gives the input that answers it. */
  take({ url, message, accept, text }: DialogAnswer): () => Promise<undefined> {
    const dialog = this.#first;
    if (!dialog) throw new CallsealError("conflict", "Nothing was done. No dialog is open.");
    const claim = claimOf(dialog);
    if (claim.url !== url || claim.message !== message) {
      throw new CallsealError("conflict", `Nothing was done. That is not the open dialog.\n${this.question}`);
    }
    this.#open = this.#open.filter((other) => other !== dialog);
    return async () =>
      void (await (accept ? dialog.accept(text ?? dialog.defaultValue()) : dialog.dismiss()));
  }
}
