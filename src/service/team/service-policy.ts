// What a delegation lets an agent do. The service enforces it, whatever the agent's own policy says.
import { posix } from "node:path";
import { z } from "zod";
import type { JsonObject } from "../../verify/canonical.js";

const names = z.array(z.string().min(1).max(4096)).max(1000);

export const servicePolicySchema = z.strictObject({
  allowedActions: names.optional(),
  allowedRecipients: names.optional(),
  maxAmountPerAction: z.number().nonnegative().optional(),
  allowedFromSources: names.optional(),
  requiredMetadata: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
  requireBiometric: z.boolean().optional(),
  expiresAt: z.iso.datetime({ offset: true }).optional(),
});

/** A list that is left out allows anything. An empty one allows nothing. */
export type ServicePolicy = z.infer<typeof servicePolicySchema>;

export interface Action {
  action: string;
  recipients: readonly string[];
  amount?: unknown;
  source?: string;
  metadata?: JsonObject;
}

export type PolicyBreach =
  | "policy_expired"
  | "action_not_allowed"
  | "amount_exceeds_policy"
  | "recipient_not_allowed"
  | "source_not_allowed"
  | "metadata_mismatch";

const URL_START = /^[a-z][a-z\d+.-]*:\/\//i;
/** What starts a second command or line. */
const CHAINED = /[;&|`<>\p{Cc}\p{Zl}\p{Zp}]|\$\(/u;

function isUrl(text: string): boolean {
  return URL_START.test(text) && !/[\s\\]/.test(text) && URL.canParse(text);
}

/** Whether it holds a `..` step, however that is quoted or percent-encoded. */
function climbs(text: string): boolean {
  const plain = text
    .replace(/["']/g, "")
    .replace(/%(25)?2e/gi, ".")
    .replace(/%(25)?(2f|5c)/gi, "/");
  // A backslash parts folders on Windows, and is dropped by a shell.
  return [plain, plain.replaceAll("\\", "")].some((form) => /(^|[\\/\s=])\.\.([\\/\s]|$)/.test(form));
}

/** Resolves `..` in a URL or an absolute path. Elsewhere it stays, or `mallory/../alice` would pass for `alice`. */
function normalize(text: string): string {
  if (isUrl(text)) return new URL(text).href;
  // Nor where readers disagree on what a step is: in several words, a list, or escaped text.
  if (/[\s,\\%]/.test(text)) return text;
  return text.startsWith("/") ? posix.normalize(text) : text.replace(/^(\.\/)+(?!\/)(?=.)/, "");
}

/** A URL's query may hold `&` and `..`, which mean nothing there. */
function withoutQuery(text: string): string {
  return isUrl(text) ? (text.split("?", 1)[0] ?? text) : text;
}

function hasPrefix(recipient: string, stem: string): boolean {
  // After a name, a comma starts a second recipient.
  if (!/[/\s]/.test(stem) && recipient.includes(",")) return false;
  return recipient.startsWith(stem) || (stem.endsWith("/") && recipient !== "" && `${recipient}/` === stem);
}

/** Whoever owns a URL's host can end it as they like, and so can whoever is first in a list. */
function hasSuffix(recipient: string, suffix: string): boolean {
  const start = recipient.slice(0, -suffix.length);
  if (URL_START.test(recipient) || /[\s,?#]/.test(start)) return false;
  return recipient.endsWith(suffix) && !(suffix.includes("@") && /[@/:]/.test(start));
}

function allows(patterns: readonly string[], given: string): boolean {
  if (patterns.includes("*") || patterns.includes(given)) return true;
  // Checked before normalizing, which would drop the second command from `/x;reboot;/../ws/a`.
  if (CHAINED.test(withoutQuery(given))) return false;
  const recipient = normalize(given);
  if (climbs(withoutQuery(recipient))) return false;
  return patterns.some((pattern) => {
    if (pattern.endsWith("*")) return hasPrefix(recipient, normalize(pattern.slice(0, -1)));
    return pattern.startsWith("*")
      ? hasSuffix(recipient, pattern.slice(1))
      : normalize(pattern) === recipient;
  });
}

export function breachOf(policy: ServicePolicy, action: Action): PolicyBreach | undefined {
  const { allowedActions, allowedRecipients, maxAmountPerAction: max, allowedFromSources } = policy;
  const { amount = 0, source = "", metadata = {} } = action;
  const allowed = (recipient: string): boolean => !allowedRecipients || allows(allowedRecipients, recipient);
  if (policy.expiresAt && Date.now() >= Date.parse(policy.expiresAt)) return "policy_expired";
  if (allowedActions && !allowedActions.includes(action.action)) return "action_not_allowed";
  if (max !== undefined && !(typeof amount === "number" && Math.abs(amount) <= max))
    return "amount_exceeds_policy";
  if (!action.recipients.every(allowed)) return "recipient_not_allowed";
  if (allowedFromSources && !allowedFromSources.includes(source)) return "source_not_allowed";
  const required = Object.entries(policy.requiredMetadata ?? {});
  return required.every(([key, value]) => metadata[key] === value) ? undefined : "metadata_mismatch";
}
