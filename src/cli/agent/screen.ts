import { styleText } from "node:util";
import type { CostReport } from "../../gate/budget/report.js";
import { printable, printableLines } from "../../visible.js";

type Style = "bold" | "dim" | "green" | "yellow" | "red" | "cyan";

const MAX_LINE = 200;
const [HEAD_LINES, TAIL_LINES] = [3, 7];

export function styled(style: Style, text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

/** The mark that only colours an emoji is dropped, not spelled out. */
function visible(text: string): string {
  return printableLines(text.replace(/\r|\uFE0F/gu, ""));
}

export function describeCost({ requests, tokens, usd }: CostReport): string {
  const count = (number: number): string => number.toLocaleString("en");
  return [
    `${count(requests)} ${requests === 1 ? "request" : "requests"}`,
    `${count(tokens.total)} tokens (${count(tokens.cacheHit)} cached)`,
    usd ? `$${usd.total.toFixed(4)}` : "no price known",
  ].join(" · ");
}

/** Only callseal's own lines start at the margin. What a model or a tool wrote is indented. */
export class Screen {
  #midLine = false;
  #inProse = false;
  #afterGap = false;

  /** A piece of the model's reply. */
  prose(text: string): void {
    const shown = visible(this.#inProse ? text : text.trimStart());
    if (shown === "") return;
    if (!this.#inProse) this.gap();
    process.stdout.write(`${this.#midLine ? "" : "  "}${shown.replace(/\n(?=.)/g, "\n  ")}`);
    this.#midLine = !shown.endsWith("\n");
    [this.#inProse, this.#afterGap] = [true, false];
  }

  /** One line, from parts that are each made safe and then styled. */
  line(...parts: [style: Style, text: string][]): void {
    if (this.#inProse) this.gap();
    console.log(parts.map(([style, text]) => styled(style, printable(text))).join(" "));
    this.#afterGap = false;
  }

  /** The start and the end of a tool's output. */
  excerpt(text: string): void {
    if (text.trim() === "") return;
    const lines = text.trimEnd().split(/\r?\n/);
    const hidden = lines.length - HEAD_LINES - TAIL_LINES;
    if (hidden > 1) lines.splice(HEAD_LINES, hidden, `… ${hidden} more lines`);
    for (const line of lines) this.line(["dim", `  │ ${printable(line.replaceAll("\t", "  "), MAX_LINE)}`]);
  }

  /** Ends what is open, and leaves one blank line. */
  gap(): void {
    process.stdout.write(`${this.#midLine ? "\n" : ""}${this.#afterGap ? "" : "\n"}`);
    [this.#midLine, this.#inProse, this.#afterGap] = [false, false, true];
  }
}
