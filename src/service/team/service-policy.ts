// What a delegation lets an agent do. The service enforces it, whatever the agent's own policy says.
import { posix } from "node:path";
import { z } from "zod";
import type { Charge } from "../../policy/index.js";
import { Problem } from "../../policy/load/problem.js";
import { recipientsAt, recipientsByName, splitRecipients } from "../../policy/recipients.js";
import { withoutOptionalMark } from "../../verify/arguments.js";
import type { JsonObject } from "../../verify/canonical.js";
import { HIDDEN_VALUE } from "../../verify/intent.js";
import { printable } from "../../visible.js";
import { type Amount, amountOf, namedAmount } from "./amounts.js";
import { type CompiledTerms, type ToolTerms, termsLookup } from "./tool-terms.js";

const names = z.array(z.string().min(1).max(4096)).max(1000);

// The policy's own schema checks what is inside.
const toolTerms = z.strictObject({
  allow: z.record(z.string(), z.unknown()).optional(),
  rules: z.array(z.strictObject({ require: z.string(), message: z.string().optional() })).optional(),
  limits: z.array(z.unknown()).max(100).optional(),
  destinations: names.optional(),
  amounts: names.optional(),
}) as z.ZodType<ToolTerms>;

const tools = z.record(z.string().min(1), toolTerms).check(({ value, issues }) => {
  try {
    if (issues.length === 0) termsLookup(value);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    issues.push({ code: "custom", input: value, path: error.keyPath.slice(1), message: error.message });
  }
});

export const servicePolicySchema = z.strictObject({
  tools: tools.optional(),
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

/** When a delegation under these rules ends, in epoch milliseconds. */
export function endUnder(rules: ServicePolicy, expiresAt: number): number {
  return rules.expiresAt ? Math.min(expiresAt, Date.parse(rules.expiresAt)) : expiresAt;
}

export interface Action {
  action: string;
  /** What the agent declares. It can add to what the service finds in `args`, and never take from it. */
  recipients: readonly string[];
  amount?: number;
  args?: JsonObject;
  user?: string;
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

export interface Breach {
  code: PolicyBreach | "condition_failed" | "limit_exceeded";
  message: string;
}

const BREACHES: Record<PolicyBreach, string> = {
  policy_expired: "The policy of the agent's delegation has expired.",
  action_not_allowed: "The agent's delegation does not allow this tool.",
  amount_exceeds_policy: "The agent's delegation does not allow this amount.",
  recipient_not_allowed: "The agent's delegation does not allow this recipient.",
  source_not_allowed: "The agent's delegation does not allow calls from this source.",
  metadata_mismatch: "The call lacks a value that the agent's delegation requires.",
};

const breach = (code: PolicyBreach, message = BREACHES[code]): Breach => ({ code, message });

const PLACE_ARGUMENTS = ["path", "file_path", "url", "command"];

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
  // So does a space after an id, though not after a program's name.
  if (/^[^/\s]*[^a-z/\s]$/i.test(stem) && splitRecipients(recipient).length > 1) return false;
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

/** A call that names nobody has its tool as its recipient, so that a list of recipients fails closed. */
export function recipientsOf({ action, args, recipients }: Action, named: readonly string[] = []): string[] {
  const found = recipientsAt(args, [...PLACE_ARGUMENTS, ...named.map(withoutOptionalMark)]);
  const all = [...recipients, ...recipientsByName(args), ...found];
  return all.length > 0 ? [...new Set(all)] : [action];
}

/** A mask in a URL or a command hides only a credential. In a name, it could hide a second recipient. */
function isMaskedName(recipient: string, args: JsonObject | undefined): boolean {
  return recipient.search(HIDDEN_VALUE) >= 0 && !URL_START.test(recipient) && recipient !== args?.command;
}

function recipientBreach(
  patterns: readonly string[],
  action: Action,
  terms?: CompiledTerms,
): Breach | undefined {
  if (patterns.includes("*")) return undefined;
  const isAllowed = (recipient: string): boolean =>
    allows(patterns, recipient) && !isMaskedName(recipient, action.args);
  return recipientsOf(action, terms?.destinations).every(isAllowed)
    ? undefined
    : breach("recipient_not_allowed");
}

function amountIn({ action, args = {} }: Action, terms?: CompiledTerms): Amount {
  if (terms?.amounts) return namedAmount(args, terms.amounts);
  return typeof args.amount === "string" ? { unreadable: "amount" } : amountOf(action, args);
}

function amountBreach(max: number, action: Action, terms?: CompiledTerms): Breach | undefined {
  const found = amountIn(action, terms);
  const unchecked = (why: string): Breach =>
    breach("amount_exceeds_policy", `The agent's delegation caps amounts, and ${why}.`);
  if (typeof found === "object") return unchecked(`"${printable(found.unreadable, 200)}" is not a number`);
  if (found === "missing" && action.amount === undefined)
    return unchecked(
      "finds none in this call. An administrator can list the tool's amounts, or that it has none",
    );
  const most = Math.max(Math.abs(action.amount ?? 0), typeof found === "number" ? found : 0);
  return most <= max ? undefined : breach("amount_exceeds_policy");
}

/** How the action breaks the policy, or else what it adds to the policy's limits. */
export function judgeAction(policy: ServicePolicy, action: Action): Breach | { charges: readonly Charge[] } {
  const { tools, allowedActions, allowedRecipients, maxAmountPerAction: max, allowedFromSources } = policy;
  const { source = "", metadata = {}, args = {}, user } = action;
  const terms = tools && termsLookup(tools)(action.action);
  if (policy.expiresAt && Date.now() >= Date.parse(policy.expiresAt)) return breach("policy_expired");
  if (allowedActions ? !allowedActions.includes(action.action) : tools && !terms)
    return breach("action_not_allowed");
  const outside =
    (max === undefined ? undefined : amountBreach(max, action, terms)) ??
    (allowedRecipients && recipientBreach(allowedRecipients, action, terms));
  if (outside) return outside;
  if (allowedFromSources && !allowedFromSources.includes(source)) return breach("source_not_allowed");
  if (Object.entries(policy.requiredMetadata ?? {}).some(([key, value]) => metadata[key] !== value))
    return breach("metadata_mismatch");
  const decision = terms?.judge(args, user);
  if (decision?.verdict !== "deny") return { charges: decision?.charges ?? [] };
  return {
    code: decision.reason === "limit_exceeded" ? "limit_exceeded" : "condition_failed",
    message: `The agent's delegation refuses this call. ${decision.message}`.slice(0, 2000),
  };
}
