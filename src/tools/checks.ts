import { resolve } from "node:path";
import { z } from "zod";
import { checkOptions } from "../check-options.js";
import { CallsealError } from "../errors.js";
import { type CheckedUrl, type Hosts, pathGuard, urlChecker } from "../policy/index.js";

const HOST_LIST = z.array(z.string(), "a list of hosts").optional();
export const HOST_OPTIONS = z.strictObject({ allowedDomains: HOST_LIST, privateHosts: HOST_LIST });
// A tool's policy, which holds more, can be given as it is.
const ANY_WITH_HOSTS = HOST_OPTIONS.loose();

export function checkedPath(scope: Parameters<typeof pathGuard>[0], path: string): string {
  const result = pathGuard(scope)(path);
  if ("reason" in result) throw new CallsealError("path_refused", `The path ${result.complaint}.`);
  return result.given;
}

/** Where `path` really leads from `root`, symlinks followed. Throws `path_refused` if that is outside `root`. */
export function safeJoin(root: string, path: string): string {
  return checkedPath({ root: resolve(root) }, path);
}

export function checkedUrl(url: string | URL, hosts: Hosts, subject = "The URL"): CheckedUrl {
  if (!hosts.allowedDomains?.length && !hosts.privateHosts?.length) {
    throw new CallsealError("url_refused", "No host can be reached, because allowedDomains lists none.");
  }
  const result = urlChecker(hosts)(String(url));
  if ("reason" in result) throw new CallsealError("url_refused", `${subject} ${result.complaint}.`);
  return result;
}

/** The URL in normal form. Throws `url_refused` unless `hosts` allow it. It looks up no name. */
export function validateUrl(url: string | URL, hosts: Hosts = { allowedDomains: ["*"] }): URL {
  checkOptions("validateUrl", ANY_WITH_HOSTS, hosts);
  return new URL(checkedUrl(url, hosts).given);
}
