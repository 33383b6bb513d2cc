// What the network cannot tell: which GET is a form, which request stops its page, which value is a
// password, and what a list's chosen option sends.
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
      if (!event.isTrusted || type === "input" || type === "submit") return;
      const form = event.composedPath().find((node) => node.form instanceof HTMLFormElement)?.form;
      for (const { name, selectedOptions = [] } of form ? own(form, "elements") : [])
        for (const { value } of selectedOptions) report("choice", name + "=" + value);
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
  XMLHttpRequest.prototype.open = new Proxy(XMLHttpRequest.prototype.open, {
    apply(open, request, args) {
      Reflect.apply(open, request, args);
      if (args.length > 2 && !args[2]) report("synchronous", new URL(args[1], document.baseURI).href);
    },
  });
}`;

function remember(values: Set<string>, value: string): void {
  values.delete(value);
  values.add(value);
  if (values.size > MAX_REMEMBERED) values.delete(values.values().next().value as string);
}

async function isReported(values: Set<string>, value: string): Promise<boolean> {
  if (!values.has(value)) await sleep(REPORT_MS);
  return values.has(value);
}

export class Forms {
  readonly passwords: Set<string> = new Set();
  readonly #targets = new Set<string>();
  readonly #synchronous = new Set<string>();
  readonly #choices = new Set<string>();

  async watch(context: BrowserContext): Promise<void> {
    const binding = `callseal${randomBytes(8).toString("hex")}`;
    await context.exposeFunction(binding, (kind: unknown, value: unknown) => {
      if (typeof value !== "string") return;
      if (kind === "password") remember(this.passwords, value);
      else if (kind === "choice") remember(this.#choices, value);
      else remember(kind === "synchronous" ? this.#synchronous : this.#targets, withoutQuery(value));
    });
    await context.addInitScript(reporter(binding));
  }

  isTarget(url: string): Promise<boolean> {
    return isReported(this.#targets, withoutQuery(url));
  }

  isSynchronous(url: string): Promise<boolean> {
    return isReported(this.#synchronous, withoutQuery(url));
  }

  /** Whether a list held this `name=value` when its form was clicked. A reading gives the option's label. */
  wasChosen(field: string): Promise<boolean> {
    return isReported(this.#choices, field);
  }

  forgetLastAction(): void {
    for (const values of [this.#targets, this.#synchronous, this.#choices]) values.clear();
  }
}
