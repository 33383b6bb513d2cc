// One action on one element: checked in the page, then given as Playwright's real input.
import { setTimeout as sleep } from "node:timers/promises";
import type { Locator, Page } from "playwright-core";
import { CallsealError } from "../../errors.js";
import { frameOf, newMark, runIn, visibleFrames, type World } from "../frames.js";
import type { Action, Claim, Input } from "../page-calls.js";
import { takeSnapshot } from "../read/snapshot.js";

export type ElementAction = Exclude<Action, { kind: "upload" }> | Upload;
type Upload = { kind: "upload"; file: { name: string; buffer: Buffer } };
type ReadValue = () => Promise<string | undefined>;

/** How long an element may stay covered or moving. */
const REACH_MS = 3000;
const MAX_SLIDER_STEPS = 1000;

export const refusal = (problem: string): CallsealError =>
  new CallsealError("conflict", `Nothing was done. ${problem}`);

/** Steps towards `goal`, in large steps while those fit, and stops where the slider does. */
async function slide(page: Page, goal: number, value: ReadValue): Promise<void> {
  let steps = 0;
  let at = Number(await value());
  async function step(key: string): Promise<number> {
    const from = at;
    await page.keyboard.press(key);
    at = Number(await value());
    if (at === from) at = Number(await sleep(50).then(value));
    return at - from;
  }
  for (const [up, down] of [
    ["PageUp", "PageDown"],
    ["ArrowUp", "ArrowDown"],
  ] as const) {
    const direction = Math.sign(goal - at);
    let size = 0;
    while ((goal - at) * direction > size / 2 && steps++ < MAX_SLIDER_STEPS) {
      size = (await step(direction > 0 ? up : down)) * direction;
      if (!(size > 0)) break;
    }
  }
}

async function give(
  input: Input,
  action: ElementAction,
  target: Locator,
  value: ReadValue,
): Promise<unknown> {
  const page = target.page();
  const text = action.kind === "type" ? action.text : "";
  // A styled control's own input is often too small for Playwright's checks. Ours have passed.
  const forced = { force: true, timeout: REACH_MS };
  switch (input) {
    case "pointer":
      if (action.kind === "hover") return target.hover({ timeout: REACH_MS });
      return target.click({
        timeout: REACH_MS,
        noWaitAfter: true,
        clickCount: "double" in action && action.double ? 2 : 1,
      });
    case "enter":
      return page.keyboard.press("Enter");
    case "keys":
      return action.kind === "press" ? page.keyboard.press(action.key) : page.keyboard.type(text);
    case "fill":
      return target.fill(text, forced);
    case "select":
      return target.selectOption({ label: text }, forced);
    case "slide":
      return slide(page, Number(text), value);
    case "files":
      // Playwright takes an empty type from the file's name.
      return target.setInputFiles(action.kind === "upload" ? { ...action.file, mimeType: "" } : []);
    case "done":
      return undefined;
  }
}

async function worldOf(page: Page, ref: string): Promise<World> {
  for (const world of (await visibleFrames(page)).worlds) if (await runIn(world, "hasRef", ref)) return world;
  throw refusal("The page has no such ref now. Read it again.");
}

function explain(error: Error): never {
  if (error.name !== "TimeoutError") throw error;
  // Playwright's log quotes the page's markup, hidden text and all.
  const began = /performing \w+ action/.test(error.message.split("retrying").at(-1) ?? "");
  if (began)
    throw new CallsealError("conflict", "The page did not answer the input. Read it to see what happened.");
  throw refusal(
    "The element is covered by another, or keeps moving. Close what covers it, or read the page again.",
  );
}

/** Gives a check to run once the page has settled, which says so if the control did not take the input. */
export async function actOn(
  page: Page,
  { ref, ...claim }: Claim & { ref: string },
  action: ElementAction,
  signal: AbortSignal | undefined,
): Promise<() => Promise<string | undefined>> {
  const world = await worldOf(page, ref);
  await takeSnapshot(page, world);
  const mark = newMark();
  const target = (await frameOf(page, world)).locator(`[${mark}]`);
  const value: ReadValue = () => runIn(world, "valueAt", ref).catch(() => undefined);
  const toggles = action.kind === "click" && !action.double && /^(checkbox|switch)$/.test(claim.role);
  const before = toggles ? await value() : undefined;
  signal?.throwIfAborted();
  const prepared = await runIn(
    world,
    "prepare",
    ref,
    claim,
    action.kind === "upload" ? { kind: action.kind } : action,
    mark,
  );
  if ("problem" in prepared) throw refusal(prepared.problem);
  let stopped: string | undefined;
  try {
    await give(prepared.input, action, target, value).catch((error) => page.isClosed() || explain(error));
    // The page may have replaced the field by now.
    if (prepared.blur) await target.blur({ timeout: 500 }).catch(() => {});
  } finally {
    // An action that opens another page takes its world with it.
    stopped = await runIn(world, "finish").catch(() => undefined);
  }
  if (stopped) throw refusal(stopped);
  return async () => {
    if (before !== undefined && before === (await value())) return `[The ${claim.role} did not change.]`;
    if (action.kind !== "type" || action.mask || claim.role === "password") return undefined;
    const held = await value();
    const squeeze = (text: string): string => text.replace(/\s+/g, "").slice(0, 1000);
    if (held === undefined || squeeze(held) === squeeze(action.text)) return undefined;
    return `[The field now holds ${JSON.stringify(held)}, which is not what was typed.]`;
  };
}
