import { printable } from "../visible.js";

/** Like `printable`, but whole, and with line breaks and tabs kept. */
export function printableLines(text: string): string {
  return text.replace(/[^\n\t]+/g, (part) => printable(part, Infinity));
}
