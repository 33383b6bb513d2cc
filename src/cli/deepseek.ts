import { readFileSync, statSync } from "node:fs";
import { getBalance } from "../deepseek/balance.js";
import { runBatch } from "../deepseek/batch/batch.js";
import type { BatchBudget } from "../deepseek/batch/budget.js";
import type { BatchOptions } from "../deepseek/batch/options.js";
import { BATCH_ITEM, type BatchItem } from "../deepseek/batch/options.js";
import { type FimOptions, fillInMiddle } from "../deepseek/fim.js";
import { checked } from "../deepseek/plain-api.js";
import { CallsealError, messageOf } from "../errors.js";
import { parseStrictJson } from "../verify/strict-json.js";
import { printable, printableJson, printableLines } from "../visible.js";
import { withProgress } from "./progress.js";

const MAX_BYTES = 256 * 2 ** 20;

function readText(file: string): string {
  try {
    if (statSync(file).size > MAX_BYTES) throw new Error("It is larger than 256 MiB.");
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
    if (text.includes("\0")) throw new Error("It holds NUL characters. Save it as UTF-8 text.");
    return text;
  } catch (error) {
    throw new CallsealError("invalid_request", `${file}: ${messageOf(error)}`);
  }
}

function itemOf(line: string, place: string): BatchItem {
  try {
    return checked(BATCH_ITEM, parseStrictJson(line), "The item");
  } catch (error) {
    throw new CallsealError(
      "invalid_request",
      `${place}: ${messageOf(error)} (Each line is like {"prompt": "..."}. Plain prompts go in a .txt file.)`,
    );
  }
}

/** The whole file is checked before anything is paid for. An item's id is its line, unless it has one. */
function readPrompts(file: string): BatchItem[] {
  const plain = /\.txt$/i.test(file);
  const lines = readText(file).split(/\r\n?|\n/);
  const items = lines.flatMap((line, index) => {
    const [text, id] = [line.trim(), index + 1];
    if (text === "") return [];
    return { id, ...(plain ? { prompt: text } : itemOf(text, `${file}, line ${id}`)) };
  });
  if (items.length === 0) throw new CallsealError("invalid_request", `${file}: It holds no prompts.`);
  return items;
}

export async function balance(): Promise<void> {
  const { available, balances } = await getBalance();
  for (const { currency, total, granted, toppedUp } of balances) {
    console.log(printable(`${total} ${currency} (${granted} granted, ${toppedUp} topped up)`));
  }
  if (available) return;
  console.error("The balance is too low for requests.");
  process.exitCode = 1;
}

export async function fim(
  before: string,
  after: string | undefined,
  options: Pick<FimOptions, "model" | "maxTokens">,
): Promise<void> {
  const suffix = after === undefined ? undefined : readText(after);
  const { text, finishReason } = await fillInMiddle({ ...options, prompt: readText(before), suffix });
  // A file or a pipe gets the exact text.
  process.stdout.write(process.stdout.isTTY ? `${printableLines(text)}\n` : text);
  if (finishReason === "stop") return;
  console.error(`The text is unfinished (${printable(finishReason)}).`);
  process.exitCode = 1;
}

export async function batch(
  file: string,
  { usd, cny, tokens, ...options }: BatchOptions & BatchBudget,
): Promise<void> {
  const items = readPrompts(file);
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.once(signal, () => {
      console.error("\nStopping after the requests under way. Press Ctrl+C again to abandon them.");
      stop.abort();
    });
  }
  const { results, spent } = await withProgress((onProgress) =>
    runBatch(items, {
      ...options,
      budget: { usd, cny, tokens },
      signal: stop.signal,
      // On one terminal, the results are the progress, and a bar would run into them.
      onProgress: process.stdout.isTTY ? undefined : onProgress,
      onResult: (result) => console.log(printableJson(JSON.stringify(result))),
    }),
  );
  const count = (wanted: string): number => results.filter(({ status }) => status === wanted).length;
  const money =
    spent.usd === undefined ? "" : `, at most $${spent.usd.toFixed(4)} or ¥${spent.cny?.toFixed(4)}`;
  console.error(
    `${count("done")} done, ${count("failed")} failed, ${count("skipped")} skipped. ${spent.tokens} tokens${money}.`,
  );
  if (count("done") < results.length) process.exitCode = 1;
}
