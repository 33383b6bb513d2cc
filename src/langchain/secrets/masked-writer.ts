import type { CallSecrets } from "../../content/secrets/call-secrets.js";
import { ChunkRedactor } from "../../content/secrets/chunks.js";

export type Writer = (chunk: unknown) => void;

/** Masks what a tool gives to `config.writer` or `getWriter()`, on its way to the stream. */
export class MaskedWriter {
  readonly #secrets: CallSecrets;
  readonly #stream: Writer;
  #chunks: ChunkRedactor | undefined;
  #ended = false;

  constructor(secrets: CallSecrets, stream: Writer) {
    this.#secrets = secrets;
    this.#stream = stream;
  }

  readonly write: Writer = (chunk) => {
    this.#chunks ??= new ChunkRedactor(this.#secrets);
    for (const ready of this.#chunks.push(chunk)) this.#stream(ready);
    if (this.#ended) this.end();
  };

  /** Lets out what was held back. A later chunk is not held, since none may follow it. */
  end(): void {
    this.#ended = true;
    for (const ready of this.#chunks?.flush() ?? []) this.#stream(ready);
  }
}
