// A GET form puts its password in the page's address. The model gets a stand-in, and may name the page by it.
import { LRUCache } from "lru-cache";

const ADDRESS = /https?:\/\/[^\s"]+/g;
const QUERY_VALUE = /(?<=[?&][^=&#]{0,200}=)[^&#]+/g;

export class Addresses {
  readonly #passwords: ReadonlySet<string>;
  readonly #real = new LRUCache<string, string>({ max: 1000 });

  constructor(passwords: ReadonlySet<string>) {
    this.#passwords = passwords;
  }

  masked(text: string): string {
    if (this.#passwords.size === 0) return text;
    const isPassword = (value: string): boolean =>
      this.#passwords.has(new URLSearchParams(`v=${value}`).get("v") ?? "");
    return text.replace(ADDRESS, (address) => {
      const shown = address.replace(QUERY_VALUE, (value) => (isPassword(value) ? "***" : value));
      if (shown !== address) this.#real.set(shown, address);
      return shown;
    });
  }

  real(shown: string): string {
    return this.#real.get(shown) ?? shown;
  }
}
