// The secrets that the application gave to the seal.
import { CallsealError } from "../../errors.js";
import { type UrlGuard, urlChecker } from "../../policy/index.js";
import { isRecord } from "../../verify/arguments.js";
import { SECRET_NAME, secretHandle } from "./handles.js";

/** A value, or a value with the hosts that may receive it: "api.example.com", "*.example.com", "localhost:8080". */
export type SecretOption = string | { value: string; hosts?: readonly string[] };

export interface KnownSecret {
  name: string;
  value: string;
  handle: string;
  hosts: readonly string[];
  mayGoTo(url: string): boolean;
}

/** A shorter value turns up in ordinary text, which would be masked and refused with it. */
const MIN_LENGTH = 6;
const MAX_LENGTH = 65_536;

function hostGuard(host: string): UrlGuard {
  return urlChecker(host.startsWith("*.") ? { allowedDomains: [host] } : { privateHosts: [host] });
}

/** Plain HTTP shows a secret to the network, so it needs a local host, or an entry that names the port. */
function hostMatcher(host: string): (url: string) => boolean {
  const listed = hostGuard(host);
  const asPublic = urlChecker({ allowedDomains: ["*"] });
  return (url) => {
    const checked = listed(url);
    if ("reason" in checked) return false;
    return checked.given.startsWith("https:") || /:\d+$/.test(host) || "reason" in asPublic(url);
  };
}

export function knownSecret(name: string, option: SecretOption): KnownSecret {
  // Nothing that was given is quoted, because a value may stand in the wrong place.
  if (!SECRET_NAME.test(name)) {
    throw new CallsealError(
      "invalid_option",
      'A secret\'s name is 1 to 64 letters, digits, "_", "." or "-".',
    );
  }
  const bad = (problem: string): CallsealError =>
    new CallsealError("invalid_option", `The secret "${name}" ${problem}.`);
  const {
    value,
    hosts = [],
    ...rest
  }: Record<string, unknown> = isRecord(option) ? option : { value: option };
  if (Object.keys(rest).length > 0) throw bad("takes only value and hosts");
  if (value === undefined || value === "")
    throw bad("has no value. Check that its environment variable is set");
  if (typeof value !== "string" || !value.isWellFormed()) throw bad("must be text");
  if (value.trim().length < MIN_LENGTH || value.length > MAX_LENGTH) {
    throw bad(`must have ${MIN_LENGTH} to ${MAX_LENGTH} characters`);
  }
  try {
    const matchers = (hosts as string[]).map(hostMatcher);
    const mayGoTo = (url: string): boolean => matchers.some((matches) => matches(url));
    return { name, value, handle: secretHandle(name), hosts: [...(hosts as string[])], mayGoTo };
  } catch {
    throw bad('needs hosts to be a list such as ["api.example.com", "*.example.com", "localhost:8080"]');
  }
}
