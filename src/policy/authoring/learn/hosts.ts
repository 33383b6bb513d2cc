import { type Hosts, urlChecker } from "../../decide/urls.js";
import { NO_DOMAIN } from "../draft.js";

const MAX_HOSTS = 1000;
// A URL's host may hold "*", which a policy would read as a wildcard.
const PLAIN_HOST = /^([\w.-]{1,253}|\[[\da-f:.]+\])$/;
const checkUrl = urlChecker({ allowedDomains: ["*"] });

/** The hosts of one tool's URLs. Those past the limit are not learned, and so stay refused. */
export class SeenHosts {
  readonly #domains = new Set<string>();
  readonly #private = new Set<string>();

  add(value: unknown): void {
    const checked = checkUrl(value);
    const isPrivate = "reason" in checked;
    if (isPrivate && checked.reason !== "address_not_public") return;
    const { hostname, port, protocol } = new URL(String(value));
    const host = hostname.replace(/\.$/, "");
    if (!PLAIN_HOST.test(host) || this.#domains.size + this.#private.size >= MAX_HOSTS) return;
    if (isPrivate) this.#private.add(`${host}:${port || (protocol === "https:" ? 443 : 80)}`);
    else this.#domains.add(host);
  }

  fields(): Hosts {
    if (this.#domains.size + this.#private.size === 0) return { allowedDomains: [NO_DOMAIN] };
    return {
      ...(this.#domains.size > 0 && { allowedDomains: [...this.#domains].sort() }),
      ...(this.#private.size > 0 && { privateHosts: [...this.#private].sort() }),
    };
  }
}
