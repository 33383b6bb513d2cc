// On a seal with no `user`, whoever started the script is its user, and confirms in its terminal.
import { createInterface } from "node:readline";
import { printable, printableJson } from "../../visible.js";
import type { ApprovalRequest } from "../call.js";

/** Gets an answer from whoever started the run, if they can give one. It is aborted once any answer has come. */
export type AskHere = (requests: ApprovalRequest[], signal: AbortSignal) => Promise<void>;

interface Answering {
  pending(): Promise<ApprovalRequest[]>;
  confirm(id: string): Promise<unknown>;
  reject(id: string, options?: { reason?: string }): Promise<unknown>;
}

const TYPED_AHEAD_MS = 100;
const MAX_REASON = 2000;

/** One question at a time, so that an answer belongs to the last thing printed. */
let lastQuestion: Promise<unknown> = Promise.resolve();

/** Undefined when the input ends, or the question is no longer open. */
async function question(text: string, signal: AbortSignal): Promise<string | undefined> {
  if (signal.aborted || process.stdin.readableEnded) return undefined;
  // The terminal keeps its own line editing, and Ctrl+C ends the script as usual.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  return new Promise<string | undefined>((resolve) => {
    // What was typed or pasted earlier arrives first, and is no answer to a question that nobody has seen.
    const asking = setTimeout(() => {
      lines.once("line", resolve);
      process.stderr.write(text);
    }, TYPED_AHEAD_MS);
    lines.once("close", () => {
      clearTimeout(asking);
      resolve(undefined);
    });
  }).finally(() => lines.close());
}

export function askInTerminal(seal: Answering): AskHere {
  async function ask(ids: string[], signal: AbortSignal): Promise<void> {
    const request = signal.aborted ? undefined : (await seal.pending()).find(({ id }) => ids.includes(id));
    if (!request) return;
    const { id, tool, args, summary } = request;
    const call = `${printable(tool)} ${printableJson(JSON.stringify(args))}`;
    const answer = await question(
      `${printable(summary, Infinity)}\n  ${call}\nConfirm? [y/N, or a reason to reject] `,
      signal,
    );
    if (answer === undefined) return;
    const typed = answer.trim().slice(0, MAX_REASON).toWellFormed();
    if (/^y(es)?$/i.test(typed)) await seal.confirm(id);
    else await seal.reject(id, /^(no?)?$/i.test(typed) ? {} : { reason: typed });
  }
  return async (requests, signal) => {
    const ids = requests.filter(({ needs }) => needs === "confirm").map(({ id }) => id);
    // A program that reads keys itself owns the terminal.
    if (ids.length === 0 || !process.stdin.isTTY || !process.stderr.isTTY || process.stdin.isRaw) return;
    const asked = lastQuestion.then(() => ask(ids, signal));
    lastQuestion = asked.catch(() => {});
    await asked;
  };
}

/** Ends as `answer` does, or with a failure to ask. */
export function whileAsking<Answer>(
  answer: Promise<Answer>,
  asking: Promise<void> | undefined,
): Promise<Answer> {
  return Promise.race([answer, new Promise<never>((_, reject) => asking?.catch(reject))]);
}
