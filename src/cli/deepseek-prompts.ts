import { readFileSync, statSync } from "node:fs";
import { BATCH_ITEM, type BatchItem } from "../deepseek/batch/options.js";
import { checked } from "../deepseek/plain-api.js";
import { CallsealError, messageOf } from "../errors.js";
import { parseStrictJson } from "../verify/strict-json.js";

const MAX_BYTES = 256 * 2 ** 20;

export function readText(file: string): string {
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
export function readPrompts(file: string): BatchItem[] {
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
