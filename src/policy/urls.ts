import { isIP } from "node:net";
import { isPublicAddress } from "./address.js";
import type { Guard, Refusal } from "./confine.js";
import { type Place, Problem } from "./problem.js";

const MAX_URL_LENGTH = 32_768;
const LOCAL_NAME = /^[^.]*$|(^|\.)(localhost|localdomain|local|internal|home\.arpa)$/;

const NOT_A_URL: Refusal = {
  reason: "invalid_url",
  complaint: `must be given, as a full http or https URL of at most ${MAX_URL_LENGTH} characters, with no user name or password`,
};
const NOT_PUBLIC: Refusal = {
  reason: "address_not_public",
  complaint: "points at a local or private address. Only public hosts can be reached",
};

/** URL turns every spelling of a host (0x7f.1, full-width letters, capitals) into one. */
function parseUrl(value: unknown): URL | undefined {
  if (typeof value !== "string" || value.length > MAX_URL_LENGTH) return undefined;
  let url: URL;
  try {
    url = new URL(value);
  } catch {
    return undefined;
  }
  if (!/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  url.hostname = url.hostname.replace(/\.$/, "");
  return url.hostname.split(".").includes("") ? undefined : url;
}

function isPublicHost(host: string): boolean {
  const literal = host.replace(/^\[|\]$/g, "");
  return isIP(literal) ? isPublicAddress(literal) : !LOCAL_NAME.test(host);
}

/** Servers read "/%61dmin" as "/admin", so conditions must too. The fragment is never sent. */
function asServerReads({ origin, pathname, search }: URL): string {
  return `${origin}${pathname}${search}`.replace(/%[0-7][\da-f]/gi, (encoded) => {
    const character = decodeURIComponent(encoded);
    return /[\w.~-]/.test(character) ? character : encoded.toUpperCase();
  });
}

function hostMatcher(domain: string, place: Place): (host: string) => boolean {
  if (domain === "*") return () => true;
  const name = domain.replace(/^\*\./, "");
  const listed = /^(\[[\da-f:.]+\]|[^\s/\\:@?#*,]+)$/i.test(name) && parseUrl(`http://${name}`)?.hostname;
  if (!listed) {
    const guess = parseUrl(domain)?.hostname;
    const advice = guess ? `Did you mean "${guess}"?` : 'Write "example.com", "*.example.com" or "*".';
    throw new Problem(place, `${JSON.stringify(domain)} is not a bare host name. ${advice}`);
  }
  return name === domain ? (host) => host === listed : (host) => host.endsWith(`.${listed}`);
}

export function urlGuard(domains: readonly string[], place: Place): Guard {
  const matchers = domains.map((domain, index) => hostMatcher(domain, [...place, index]));
  const notListed: Refusal = {
    reason: "domain_not_allowed",
    complaint: `must be on one of these domains: ${domains.join(", ")}`,
  };
  return (value) => {
    const url = parseUrl(value);
    if (!url) return NOT_A_URL;
    if (!isPublicHost(url.hostname)) return NOT_PUBLIC;
    if (!matchers.some((matches) => matches(url.hostname))) return notListed;
    return { given: url.href, judged: asServerReads(url) };
  };
}
