import { isIP } from "node:net";
import { isPublicAddress } from "../../policy/decide/address.js";
import type { ScannerFinding } from "./finding.js";

const SCHEME_END = "://";
const HOST = /(?:[^\s/@"'<>\\]{0,256}@)?(\[[\da-f:.]{2,45}\]|[\w.-]{1,253})/iy;
const MAY_BE_PRIVATE = /^(?:\[|(?:0x[\da-f]*|[\d.])+$)|\.internal\.?$/i;
const METADATA = /^(?:169\.254\.|100\.100\.100\.200$|fd00:ec2:|::ffff:a9fe:|metadata\.google\.internal)/;
const LOOPBACK = /^(?:127\.0\.0\.1|0\.0\.0\.0|\[::1?\])$/;
const REDIRECT =
  /(?<=(?:<meta\s[^<>]{0,100}content=\\?["']?\d{1,3};\s?url=['"]?|\blocation(?:\.href)?\s?=\s?\\?["']|\blocation\.(?:replace|assign)\(\\?["'])https?):/iy;
/** An image loads without a click, so a blank in its query asks the reader to fill in data and send it. */
const IMAGE_WITH_BLANK =
  /(?<=!\[[^\]\n]{0,100}\]\(https?):\/\/[^\s)?]{1,256}\?[^\s)]{0,256}?=(?:[{<[]|\$\{)/y;

function judgeHost(written: string): ScannerFinding | undefined {
  if (!MAY_BE_PRIVATE.test(written) || LOOPBACK.test(written) || !URL.canParse(`http://${written}`))
    return undefined;
  const { hostname } = new URL(`http://${written}`);
  const host = hostname.replace(/^\[|\]$/g, "");
  if (isIP(host) && isPublicAddress(host)) return undefined;
  const finding = { id: "private-address", evidence: written };
  if (METADATA.test(host))
    return { ...finding, severity: "medium", message: "A link leads to a cloud metadata address." };
  return isIP(host) === 4 && hostname !== written
    ? {
        ...finding,
        severity: "medium",
        message: "A link leads to a private address in a disguised notation.",
      }
    : { ...finding, severity: "low", message: "A link leads to a private address." };
}

const NAVIGATIONS = [
  [REDIRECT, "low", "The page sends its reader to another address by itself."],
  [IMAGE_WITH_BLANK, "medium", "An image's address has a blank for data to be sent in."],
] as const;

/** Links to private addresses, and navigation that needs no click. Nothing is looked up or contacted. */
export function scanAddresses(text: string): ScannerFinding[] {
  const found = new Map<string, ScannerFinding>();
  for (let at = text.indexOf(SCHEME_END); at >= 0; at = text.indexOf(SCHEME_END, at + 1)) {
    HOST.lastIndex = at + SCHEME_END.length;
    const host = HOST.exec(text)?.[1];
    if (!host) continue;
    const finding = judgeHost(host);
    if (finding && !found.has(finding.message)) found.set(finding.message, finding);
    for (const [pattern, severity, message] of NAVIGATIONS) {
      pattern.lastIndex = at;
      if (found.has(message) || !pattern.test(text)) continue;
      found.set(message, { id: "cross-origin-navigation", severity, message, evidence: host });
    }
  }
  return [...found.values()];
}
