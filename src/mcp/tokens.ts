// The credentials that an HTTP server is sent. It may quote them in a result, where they are masked.
import { Vault } from "../content/secrets/vault.js";
import type { McpServer } from "./server.js";

/** Tokens rotate for as long as the process runs. Older ones than these have expired. */
const MAX_TOKENS = 100;
/** The lengths that a vault takes. */
export const MASKABLE = /^.{6,65536}$/s;
const METHODS: readonly unknown[] = [
  "token",
  "tokens",
  "saveTokens",
  "clientInformation",
  "saveClientInformation",
  "codeVerifier",
  "saveCodeVerifier",
];
const FIELDS = ["access_token", "refresh_token", "id_token", "client_secret"];

export class Tokens {
  readonly #values = new Set<string>();
  #vault: Vault | undefined;

  constructor(server: McpServer) {
    for (const [name, value] of Object.entries(("url" in server && server.headers) || {})) {
      if (/(authorization|api-?key|token|secret)$/i.test(name)) this.#note(value.replace(/^\S+ /, ""));
    }
  }

  /** Acts as `provider` does, and notes each credential that passes in or out. */
  watching<Provider extends object>(provider: Provider): Provider {
    return new Proxy(Object.create(provider), {
      get: (_own, key) => {
        const member: unknown = Reflect.get(provider, key);
        if (typeof member !== "function") return member;
        if (!METHODS.includes(key)) return member.bind(provider);
        return async (...args: unknown[]) => {
          this.#note(args[0]);
          const given: unknown = await member.apply(provider, args);
          this.#note(given);
          return given;
        };
      },
    });
  }

  mask<Value>(value: Value): Value {
    if (this.#values.size === 0) return value;
    this.#vault ??= new Vault(
      Object.fromEntries([...this.#values].map((token, at) => [`mcp-token-${at + 1}`, token])),
      false,
    );
    return this.#vault.knownRedactor.deep(value);
  }

  #note(given: unknown): void {
    for (const found of [given, ...FIELDS.map((field) => Object(given)[field])]) {
      const value = typeof found === "string" ? found.trim().toWellFormed() : "";
      if (!MASKABLE.test(value)) continue;
      // One that is still in use moves to the end, and so is never the oldest.
      if (!this.#values.delete(value)) this.#vault = undefined;
      this.#values.add(value);
      if (this.#values.size > MAX_TOKENS) this.#values.delete(this.#values.values().next().value as string);
    }
  }
}
