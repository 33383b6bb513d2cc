import { CallsealError } from "../../errors.js";

const NAMED = "Enter|Escape|Tab|Space|Backspace|Delete|Home|End|Page(Up|Down)|Arrow(Up|Down|Left|Right)|F2";
const KEY = new RegExp(`^((Shift|Control|Alt|Meta)\\+)*(${NAMED}|[ -~])$`);
const CLIPBOARD = /(Control|Meta)\+(.*\+)?[cxv]$|Shift\+(.*\+)?Delete$/i;

/** The clipboard would carry a secret to another origin, or the user's own copied text into a page. */
export function checkKey(key: string): string {
  if (CLIPBOARD.test(key))
    throw new CallsealError("conflict", "Nothing was done. Keys cannot cut, copy or paste.");
  if (KEY.test(key)) return key;
  throw new CallsealError(
    "conflict",
    "Nothing was done. Name one key, such as Enter, Escape, ArrowDown, Space, a or Shift+Tab.",
  );
}
