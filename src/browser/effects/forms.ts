// What the network cannot tell: which GET is a form, and which value is a password.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserContext } from "playwright-core";
import { withoutQuery } from "./outgoing.js";

/** A page reports a form before it sends it, but by another route. */
const REPORT_MS = 100;
const MAX_REMEMBERED = 1000;

const reporter = (binding: string): string => `{
  const report = globalThis.${binding};
  const own = (form, key) => Reflect.get(HTMLFormElement.prototype, key, form);
  const passwords = (fields) => {
    for (const field of fields) if (field?.type === "password" && field.value) report("password", field.value);
  };
  for (const type of ["input", "click", "keydown", "submit"]) {
    addEventListener(type, (event) => {
      passwords([event.composedPath()[0], ...document.querySelectorAll("input[type=password]")]);
      if (event.submitter?.hasAttribute("formaction")) report("form", event.submitter.formAction);
    }, true);
  }
  // form.submit() fires no submit event, and neither event leaves a shadow root.
  addEventListener("formdata", ({ target }) => {
    passwords(own(target, "elements"));
    report("form", own(target, "action"));
  }, true);
  globalThis.navigation?.addEventListener("navigate", ({ sourceElement: source, destination }) => {
    if (source instanceof HTMLFormElement || source?.form) report("form", destination.url);
  });
}`;

function remember(values: Set<string>, value: string): void {
  values.delete(value);
  values.add(value);
  if (values.size > MAX_REMEMBERED) values.delete(values.values().next().value as string);
}

export class Forms {
  readonly passwords: Set<string> = new Set();
  readonly #targets = new Set<string>();

  async watch(context: BrowserContext): Promise<void> {
    const binding = `callseal${randomBytes(8).toString("hex")}`;
    await context.exposeFunction(binding, (kind: unknown, value: unknown) => {
      if (typeof value !== "string") return;
      if (kind === "password") remember(this.passwords, value);
      else remember(this.#targets, withoutQuery(value));
    });
    await context.addInitScript(reporter(binding));
  }

  async isTarget(url: string): Promise<boolean> {
    if (!this.#targets.has(withoutQuery(url))) await sleep(REPORT_MS);
    return this.#targets.has(withoutQuery(url));
  }

  forgetTargets(): void {
    this.#targets.clear();
  }
}
