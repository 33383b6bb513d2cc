import { isUtf8 } from "node:buffer";
import { isSecretField, pairedNames, type SecretSpan } from "../redact/index.js";
import type { CredentialNamer } from "./handles.js";
import { mapDeep, type Visitor } from "./walk.js";

export interface SecretMatch extends Pick<SecretSpan, "start" | "end"> {
  family: string;
  /** Set when the text is exactly a known secret's value. */
  handle?: string | undefined;
  /** It holds a known secret, in some encoding. */
  known?: boolean | undefined;
  /** It holds a value that the model has put somewhere, through its mask. */
  moved?: boolean | undefined;
}

export interface Masked {
  span: SecretMatch;
  handle: string;
}

/** Gives sorted spans with no overlaps. */
export type Finder = (text: string) => SecretMatch[];

export interface RedactorParts {
  /** The first has the last word where two find the same place. */
  finders: readonly Finder[];
  /** Whether a field's name is enough to make its value a secret. */
  byName: boolean;
  name: CredentialNamer;
  /** Is told of the handles that were put in a text. */
  onMasked?: ((text: string, masked: readonly Masked[]) => void) | undefined;
}

const MEDIA_URL = /^data:(image\/(?!svg)|audio\/|video\/|application\/pdf)[\w.+-]*;base64,[\w+/=]*$/;
const MEDIA_TYPE = /^(image|audio|video)\b|^application\/pdf$/;
const MEDIA_TYPE_KEYS = ["type", "mimeType", "mime_type", "media_type"];
const MIN_MEDIA_LENGTH = 64;

/** Encoded media spells anything by chance, and a mask would break it. */
function isMedia(text: string, key: string | undefined, holder: object | undefined): boolean {
  if (text.length < MIN_MEDIA_LENGTH) return false;
  if (key !== "data" || !holder || text.startsWith("data:")) return MEDIA_URL.test(text);
  return (
    MEDIA_TYPE_KEYS.some((name) => MEDIA_TYPE.test(String(Reflect.get(holder, name)))) &&
    !/[^\w+/=\r\n]/.test(text)
  );
}

function merged(spans: SecretMatch[]): SecretMatch[] {
  const merged: SecretMatch[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = merged.at(-1);
    if (!last || span.start >= last.end) {
      merged.push(span);
      continue;
    }
    const longer = span.end > last.end && { end: span.end, handle: undefined };
    const flags = { known: last.known || span.known, moved: last.moved || span.moved };
    merged.splice(-1, 1, { ...last, ...longer, ...flags });
  }
  return merged;
}

/** Puts handles in place of secrets. Whatever holds none comes back as the very same value. */
export class Redactor {
  readonly #parts: RedactorParts;
  readonly #visitor: Visitor = {
    text: (text, path, holder) => this.#field(text, path.at(-1), holder),
    key: (key) => this.text(key),
    bytes: (bytes) => this.#bytes(bytes),
  };

  constructor(parts: RedactorParts) {
    this.#parts = parts;
  }

  find(text: string): SecretMatch[] {
    let spans: SecretMatch[] = [];
    // This runs for each key and value of a result, where `flatMap` would cost more than the search.
    for (const find of this.#parts.finders) {
      const found = find(text);
      if (found.length > 0) spans = spans.concat(found);
    }
    return spans.length > 1 ? merged(spans) : spans;
  }

  handleOf({ handle, family }: SecretMatch, value: string): string {
    return handle ?? this.#parts.name(family, value);
  }

  text(text: string): string {
    const spans = this.find(text);
    return spans.length === 0 ? text : (this.#mask(text, spans, 0, [text])[0] as string);
  }

  /** Masks consecutive pieces of a longer text. A secret's handle stands in the piece where the secret starts. */
  pieces(before: string, pieces: readonly string[], after: string): string[] {
    const whole = before + pieces.join("") + after;
    const spans = this.find(whole);
    return spans.length === 0 ? [...pieces] : this.#mask(whole, spans, before.length, pieces);
  }

  #mask(whole: string, spans: readonly SecretMatch[], from: number, pieces: readonly string[]): string[] {
    let end = from;
    let next = 0;
    const masked: Masked[] = [];
    const changed = pieces.map((piece) => {
      const start = end;
      end += piece.length;
      let shown = "";
      let at = start;
      for (let span = spans[next]; span && span.start < end; span = spans[++next]) {
        if (span.start >= start) {
          const handle = this.handleOf(span, whole.slice(span.start, span.end));
          masked.push({ span, handle });
          shown += whole.slice(at, span.start) + handle;
        }
        at = Math.max(at, span.end);
        if (span.end > end) break;
      }
      return shown + whole.slice(at, end);
    });
    this.#parts.onMasked?.(whole, masked);
    return changed;
  }

  deep<Value>(value: Value, instead?: Visitor["instead"]): Value {
    return mapDeep(value, instead ? { ...this.#visitor, instead } : this.#visitor);
  }

  /** The same, but it leaves alone each text that `shown`, which its reader already has, holds too. */
  deepBeyond<Value>(shown: unknown, value: Value): Value {
    const texts = new Set<string>();
    mapDeep(shown, {
      text(text) {
        texts.add(text);
        return text;
      },
      key: (key) => key,
    });
    const { text: mask } = this.#visitor;
    return mapDeep(value, {
      ...this.#visitor,
      text: (text, ...where) => (texts.has(text) ? text : mask(text, ...where)),
    });
  }

  #field(text: string, key: string | undefined, holder: object | undefined): string {
    if (isMedia(text, key, holder)) return text;
    const masked = this.text(text);
    const named =
      masked === text &&
      this.#parts.byName &&
      key !== undefined &&
      [key, ...pairedNames(holder, key)].some((name) => isSecretField(name, text));
    if (!named) return masked;
    const handle = this.#parts.name("field", text);
    this.#parts.onMasked?.(text, [{ span: { start: 0, end: text.length, family: "field" }, handle }]);
    return handle;
  }

  #bytes(bytes: Uint8Array): Uint8Array {
    const view = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const sameKind = (changed: Buffer): Uint8Array =>
      Buffer.isBuffer(bytes) ? changed : new Uint8Array(changed);
    if (isUtf8(view)) {
      const text = view.toString();
      const masked = this.text(text);
      return masked === text ? bytes : sameKind(Buffer.from(masked));
    }
    // Binary formats count on their offsets, so the length stays.
    const spans = this.find(view.toString("latin1"));
    if (spans.length === 0) return bytes;
    const copy = Buffer.from(view);
    for (const { start, end } of spans) copy.fill("*", start, end);
    return sameKind(copy);
  }
}
