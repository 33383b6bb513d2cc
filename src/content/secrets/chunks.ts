import { isRecord } from "../../verify/arguments.js";
import type { CallSecrets } from "./call-secrets.js";
import type { SecretMatch } from "./redactor.js";
import { REACH, unfinishedFrom } from "./unfinished.js";

const TEXT_FIELDS = ["text", "delta", "content", "chunk", "data"];
/** Enough to hold the name that stands before a value. */
const CONTEXT = 256;

interface BufferedChunk {
  chunk: unknown;
  field: string | undefined;
  text: string;
}

const crosses = ({ start, end }: SecretMatch, edge: number): boolean => start < edge && end > edge;

function hold(chunk: unknown): BufferedChunk {
  if (typeof chunk === "string") return { chunk, field: undefined, text: chunk };
  const isData = isRecord(chunk) && Object.getPrototypeOf(chunk) === Object.prototype;
  const field =
    isData && !("mimeType" in chunk)
      ? TEXT_FIELDS.find((name) => typeof chunk[name] === "string")
      : undefined;
  return { chunk, field, text: field ? Reflect.get(chunk as object, field) : "" };
}

/** Masks a stream, chunk for chunk. A chunk that may end inside a secret waits for the ones that settle it. */
export class ChunkRedactor {
  readonly #secrets: CallSecrets;
  #held: BufferedChunk[] = [];
  #waiting = "";
  #sent = "";
  /** Whether what was sent ends inside a secret whose handle has gone out. */
  #inSecret = false;

  constructor(secrets: CallSecrets) {
    this.#secrets = secrets;
  }

  /** Gives the chunks that can go out now. */
  push(chunk: unknown): unknown[] {
    const held = hold(chunk);
    this.#held.push(held);
    this.#waiting += held.text;
    const from = unfinishedFrom(this.#sent + this.#waiting, this.#secrets.vault.known) - this.#sent.length;
    let room = Math.max(from, this.#waiting.length - REACH, 0);
    let count = 0;
    for (const { text } of this.#held) {
      room -= text.length;
      if (room < 0) break;
      count++;
    }
    return this.#release(count);
  }

  flush(): unknown[] {
    return this.#release(this.#held.length);
  }

  #release(count: number): unknown[] {
    if (count === 0) return [];
    const redactor = this.#secrets.dataRedactor;
    const ready = this.#held.splice(0, count);
    const texts = ready.map(({ text }) => text);
    const seen = this.#sent + texts.join("");
    this.#waiting = this.#waiting.slice(seen.length - this.#sent.length);
    const masked = redactor.pieces(this.#sent, texts, this.#waiting);
    const whole = seen + this.#waiting;
    const spans = redactor.find(whole);
    const late = this.#inSecret ? undefined : spans.find((span) => crosses(span, this.#sent.length));
    const first = texts.findIndex((text) => text !== "");
    if (first >= 0) {
      // Its first characters went out before it could be recognised.
      if (late) masked[first] = redactor.handleOf(late, whole.slice(late.start, late.end)) + masked[first];
      this.#inSecret = spans.some(({ start, end }) => start < seen.length && end >= seen.length);
    }
    // A secret that is still going on has to be seen from its start next time.
    const open = spans.find(({ end }) => end >= seen.length)?.start;
    const keepFrom = Math.min(open ?? seen.length, seen.length) - CONTEXT;
    this.#sent = seen.slice(Math.max(0, keepFrom, seen.length - REACH));
    return ready.map(({ chunk, field, text }, index) => {
      if (typeof chunk === "string") return masked[index];
      return redactor.deep(
        field && masked[index] !== text ? { ...(chunk as object), [field]: masked[index] } : chunk,
      );
    });
  }
}
