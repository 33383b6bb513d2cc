// The secrets that one server was given, so that nothing it says can show them.
import { findSecrets } from "../content/redact/index.js";
import { unfinishedFrom } from "../content/secrets/unfinished.js";
import { Vault } from "../content/secrets/vault.js";
import type { McpServer } from "./server.js";
import { inherited } from "./stdio/launch.js";
import { MASKABLE, Tokens } from "./tokens.js";

export function givenTo(server: McpServer): string[] {
  const isHttp = "url" in server;
  const whole = isHttp
    ? Object.values(server.headers ?? {}).flatMap((value) => [value, value.replace(/^\S+ /, "")])
    : inherited(server.env ?? []).map(([, value]) => value);
  // A server may repeat a password without the words around it that gave it away.
  const parts = [...whole, isHttp ? server.url : (server.args ?? []).join(" ")].flatMap((text) =>
    findSecrets(text).map(({ start, end }) => text.slice(start, end)),
  );
  return [...whole, ...parts];
}

export class ServerSecrets {
  readonly #values = new Set<string>();
  readonly tokens: Tokens;
  #vault: Vault | undefined;

  constructor(server: McpServer) {
    this.tokens = new Tokens(server);
  }

  add(values: readonly string[]): void {
    for (const value of values.map((each) => each.trim().toWellFormed())) {
      if (this.#values.has(value) || !MASKABLE.test(value)) continue;
      this.#values.add(value);
      this.#vault = undefined;
    }
  }

  mask(text: string): string {
    return this.#current().redactor.text(this.tokens.mask(text));
  }

  /** How much of `text` is whole lines that end in no secret, whatever follows. */
  settledLength(text: string): number {
    const { known, redactor } = this.#current();
    const lineStart = (at: number): number => text.slice(0, at).lastIndexOf("\n") + 1;
    return redactor
      .find(text)
      .reduceRight(
        (cut, { start, end }) => (start < cut && cut < end ? lineStart(start) : cut),
        lineStart(unfinishedFrom(text, known)),
      );
  }

  #current(): Vault {
    this.#vault ??= new Vault(
      Object.fromEntries([...this.#values].map((value, at) => [`given-${at + 1}`, value])),
      true,
    );
    return this.#vault;
  }
}
