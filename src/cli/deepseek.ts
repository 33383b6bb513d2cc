import { getBalance } from "../deepseek/balance.js";
import { runBatch } from "../deepseek/batch/batch.js";
import type { BatchBudget } from "../deepseek/batch/budget.js";
import type { BatchOptions } from "../deepseek/batch/options.js";
import { type FimOptions, fillInMiddle } from "../deepseek/fim.js";
import { printable, printableJson } from "../visible.js";
import { readPrompts, readText } from "./deepseek-prompts.js";
import { printableLines } from "./printable-lines.js";
import { withProgress } from "./progress.js";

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
