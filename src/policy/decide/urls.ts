import { isIP } from "node:net";
import { type KeyPath, Problem, reportingProblems } from "../load/problem.js";
import type { ToolPolicy } from "../types.js";
import { isPublicAddress } from "./address.js";
import type { ArgumentRefusal, CheckedValue } from "./confine.js";

export type Hosts = Pick<ToolPolicy, "allowedDomains" | "privateHosts">;

export interface CheckedUrl extends CheckedValue {
  /** The host is in `privateHosts`, so it may lead to any address. */
  mayBePrivate: boolean;
}

export type UrlGuard = (value: unknown) => CheckedUrl | ArgumentRefusal;

const MAX_URL_LENGTH = 32_768;
const LOCAL_NAME = /^[^.]*$|(^|\.)(localhost|localdomain|local|internal|home\.arpa)$/;

const NOT_A_URL: ArgumentRefusal = {
  reason: "invalid_url",
  complaint: `must be given, as a full http or https URL of at most ${MAX_URL_LENGTH} characters, with no user name or password`,
};
const NOT_PUBLIC: ArgumentRefusal = {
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

function hostMatcher(domain: string, keyPath: KeyPath): (host: string) => boolean {
  if (domain === "*") return () => true;
  const name = domain.replace(/^\*\./, "");
  const listed = /^(\[[\da-f:.]+\]|[^\s/\\:@?#*,]+)$/i.test(name) && parseUrl(`http://${name}`)?.hostname;
  if (!listed) {
    const guess = parseUrl(domain)?.hostname;
    const advice = guess ? `Did you mean "${guess}"?` : 'Write "example.com", "*.example.com" or "*".';
    throw new Problem(keyPath, `${JSON.stringify(domain)} is not a bare host name. ${advice}`);
  }
  return name === domain ? (host) => host === listed : (host) => host.endsWith(`.${listed}`);
}

function privateHostMatcher(entry: string, keyPath: KeyPath): (url: URL) => boolean {
  const spelt = isIP(entry) === 6 ? `[${entry}]` : entry;
  const [, name, port] = /^(\[[\da-f:.]+\]|[^\s/\\:@?#*,]+)(?::(\d+))?$/i.exec(spelt) ?? [];
  const listed = name && parseUrl(`http://${spelt}`)?.hostname;
  if (!listed) {
    const advice = 'Write one name or address, with a port if you like: "localhost:8080".';
    throw new Problem(keyPath, `${JSON.stringify(entry)} is not an exact host. ${advice}`);
  }
  const portOf = (url: URL): number => Number(url.port || (url.protocol === "https:" ? 443 : 80));
  return (url) => url.hostname === listed && (port === undefined || portOf(url) === Number(port));
}

export function urlGuard({ allowedDomains = [], privateHosts = [] }: Hosts, keyPath: KeyPath): UrlGuard {
  const domains = allowedDomains.map((each, index) =>
    hostMatcher(each, [...keyPath, "allowedDomains", index]),
  );
  const exceptions = privateHosts.map((each, index) =>
    privateHostMatcher(each, [...keyPath, "privateHosts", index]),
  );
  const notListed: ArgumentRefusal = {
    reason: "domain_not_allowed",
    complaint: `must be on one of these domains: ${[...allowedDomains, ...privateHosts].join(", ")}`,
  };
  return (value) => {
    const url = parseUrl(value);
    if (!url) return NOT_A_URL;
    const mayBePrivate = exceptions.some((matches) => matches(url));
    if (!mayBePrivate && !isPublicHost(url.hostname)) return NOT_PUBLIC;
    if (!mayBePrivate && !domains.some((matches) => matches(url.hostname))) return notListed;
    return { given: url.href, judged: asServerReads(url), mayBePrivate };
  };
}

/** The check behind `urls`, for use outside a policy. Throws invalid_policy for a bad entry. */
export function urlChecker(hosts: Hosts): UrlGuard {
  return reportingProblems(() => urlGuard(hosts, []));
}
