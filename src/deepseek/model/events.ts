// The chunks of a streamed reply, which the API sends as server-sent events.
import { StringDecoder } from "node:string_decoder";
import type { WireChunk } from "./wire.js";

const EVENT_END = "\n\n";
const DATA_LINE = /^\uFEFF?data:/;
/** Up to the first character of a field whose pieces are joined. */
const TEXT_FIELD = /"(?:content|reasoning_content|arguments)": ?"(?!")/g;
const [QUOTE, BACKSLASH, NEWLINE] = Buffer.from('"\\\n');

/** The place of the quote that closes a JSON string, or -1 if its line ends first. */
function endOfString(text: string, start: number): number {
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) return at;
    if (code === NEWLINE || (code === BACKSLASH && text.charCodeAt(++at) === NEWLINE)) break;
  }
  return -1;
}

/**
 * An event holds a few characters, and is otherwise the same as the last. So `event`, which ends at `end`, takes in
 * the text of each such event that follows, and is parsed once for them all. Gives it, and where the last one ends.
 */
function joinRun(text: string, event: string, end: number): [event: string, end: number] {
  const [field, another] = event.matchAll(TEXT_FIELD);
  if (!field || another) return [event, end];
  const open = field.index + field[0].length;
  const close = endOfString(event, open);
  if (close < 0) return [event, end];
  const [head, tail] = [event.slice(0, open), event.slice(close)];
  let joined = event.slice(0, close);
  let next = end;
  // Comparing slices is several times as quick as `startsWith`.
  while (text.slice(next, next + open) === head) {
    const stop = endOfString(text, next + open);
    if (stop < 0 || text.slice(stop, stop + tail.length) !== tail) break;
    joined += text.slice(next + open, stop);
    next = stop + tail.length;
  }
  return [joined + tail, next];
}

function chunkIn(event: string): WireChunk | undefined {
  const lines = event.split("\n").filter((line) => DATA_LINE.test(line));
  const data = lines.map((line) => line.replace(DATA_LINE, "")).join("\n");
  if (/^\s*(?:\[DONE\]|$)/.test(data)) return undefined;
  const chunk = JSON.parse(data);
  if (chunk.error) throw new Error(String(chunk.error.message ?? JSON.stringify(chunk.error)));
  if (!Array.isArray(chunk.choices)) throw new Error("An event has no choices.");
  return chunk;
}

/** With `joins`, pieces of text that arrive together may come as one chunk. */
export async function* chunksIn(body: AsyncIterable<Uint8Array>, joins: boolean): AsyncGenerator<WireChunk> {
  const decoder = new StringDecoder();
  let text = "";
  for await (const bytes of body) {
    const part = decoder.write(bytes);
    text += part;
    if (!/[\r\n]/.test(part)) continue;
    // A last "\r" may be half of a line end.
    if (text.includes("\r")) text = text.replace(/\r\n|\r(?!$)/g, "\n");
    let start = 0;
    for (let at = text.indexOf(EVENT_END); at >= 0; at = text.indexOf(EVENT_END, start)) {
      const end = at + EVENT_END.length;
      let event = text.slice(start, end);
      [event, start] = joins ? joinRun(text, event, end) : [event, end];
      const chunk = chunkIn(event);
      if (chunk) yield chunk;
    }
    text = text.slice(start);
  }
}
