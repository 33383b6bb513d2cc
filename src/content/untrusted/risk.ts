// Browser code imports these types, so this file imports nothing.

/** From least to most strict. A conversation's risk only rises. */
export const CONVERSATION_RISKS = ["normal", "restricted", "read-only", "quarantined"] as const;
export type ConversationRisk = (typeof CONVERSATION_RISKS)[number];

const STRIKES_TO_READ_ONLY = 3;
const STRIKES_TO_QUARANTINE = 6;

export function higherRisk(first: ConversationRisk, second: ConversationRisk = "normal"): ConversationRisk {
  return CONVERSATION_RISKS.indexOf(second) > CONVERSATION_RISKS.indexOf(first) ? second : first;
}

/** A strike is a result with a new high finding. One result, however alarming, may be a false positive. */
export function riskOf(findings: readonly { severity: string }[], strikes: number): ConversationRisk {
  if (strikes >= STRIKES_TO_QUARANTINE) return "quarantined";
  if (strikes >= STRIKES_TO_READ_ONLY) return "read-only";
  return findings.some(({ severity }) => severity !== "low") ? "restricted" : "normal";
}
