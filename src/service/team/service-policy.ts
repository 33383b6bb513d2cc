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

/** Resolves `..` in a path or URL, so that `/ws/../etc` is matched as `/etc`. */
function normalize(recipient: string): string {
  if (/^[a-z][a-z\d+.-]*:\/\//i.test(recipient) && URL.canParse(recipient)) return new URL(recipient).href;
  return recipient.includes("/") && !/\s/.test(recipient) ? posix.normalize(recipient) : recipient;
}

function matches(pattern: string, recipient: string): boolean {
  if (pattern === "*" || normalize(pattern) === recipient) return true;
  // What still climbs after normalizing, or holds a second command or line, has no one prefix or suffix.
  if (/(^|[\\/\s])\.\.([\\/\s]|$)|[;&|`<>\p{Cc}]|\$\(/u.test(recipient.replace(/^(https?:[^?]*)\?.*/, "$1")))
    return false;
  if (pattern.endsWith("/*") && recipient === pattern.slice(0, -2)) return true;
  if (pattern.endsWith("*")) return recipient.startsWith(pattern.slice(0, -1));
  return pattern.startsWith("*") && !/[\s,]/.test(recipient) && recipient.endsWith(pattern.slice(1));
}

export function breachOf(policy: ServicePolicy, action: Action): PolicyBreach | undefined {
  const { allowedActions, allowedRecipients, maxAmountPerAction: max, allowedFromSources } = policy;
  const { amount = 0, source = "", metadata = {} } = action;
  const allowed = (recipient: string): boolean =>
    allowedRecipients?.some((pattern) => matches(pattern, normalize(recipient))) ?? true;
  if (policy.expiresAt && Date.now() >= Date.parse(policy.expiresAt)) return "policy_expired";
  if (allowedActions && !allowedActions.includes(action.action)) return "action_not_allowed";
  if (max !== undefined && !(typeof amount === "number" && Math.abs(amount) <= max))
    return "amount_exceeds_policy";
  if (!action.recipients.every(allowed)) return "recipient_not_allowed";
  if (allowedFromSources && !allowedFromSources.includes(source)) return "source_not_allowed";
  const required = Object.entries(policy.requiredMetadata ?? {});
  return required.every(([key, value]) => metadata[key] === value) ? undefined : "metadata_mismatch";
}
