import { isIP } from "node:net";
import { option } from "../../check-options.js";

export const SITE_URL_RULE =
  "https:// and a host name, or http://localhost, with at most a plain path, as passkeys need";

export function servesPasskeys(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname, origin, pathname, href } = new URL(text);
  const secure = protocol === "https:" || (protocol === "http:" && /(^|\.)localhost$/.test(hostname));
  const isAddress = isIP(hostname) !== 0 || hostname.startsWith("[");
  return secure && !isAddress && href === origin + pathname && /^[\w/.~-]*$/.test(pathname);
}

export const siteUrl = option<string>(
  SITE_URL_RULE,
  (value) => typeof value === "string" && servesPasskeys(value),
);

export function withoutEndSlash(url: string): string {
  return new URL(url).href.replace(/\/+$/, "");
}
