// Holds an agent of a shared service to its delegation.
import type { Signer } from "../../store/key-file.js";
import type { Denial, SignedIntent } from "../shapes.js";
import type { RegisteredAgent } from "../team/agents.js";
import { breachOf, type PolicyBreach } from "../team/service-policy.js";

export interface Agent extends Partial<Pick<RegisteredAgent, "delegation" | "isSuccessor">> {
  id: string;
  publicKey: string;
  /** False for the embedded service's own agent, which answers to its policy alone. */
  delegated: boolean;
  /** The embedded agent's key. Ed25519 is deterministic, so signing again checks a signature at less cost. */
  signer?: Signer;
}

/** Read from the signed arguments by the service itself, whatever else the agent declares. */
const RECIPIENT_ARGUMENTS = ["recipient", "to", "path", "file_path", "url", "command"];

const BREACHES: Record<PolicyBreach, string> = {
  policy_expired: "The policy of the agent's delegation has expired.",
  action_not_allowed: "The agent's delegation does not allow this tool.",
  amount_exceeds_policy: "The agent's delegation does not allow this amount.",
  recipient_not_allowed: "The agent's delegation does not allow this recipient.",
  source_not_allowed: "The agent's delegation does not allow calls from this source.",
  metadata_mismatch: "The call lacks a value that the agent's delegation requires.",
};

export function denial(code: Denial["code"], message: string): Denial {
  return { status: "denied", code, message };
}

export const NO_DELEGATION: Denial = denial(
  "delegation_invalid",
  "The agent has no delegation in force. An administrator must grant one.",
);

/** A call that names nobody has its tool as its recipient, so that a list of recipients fails closed. */
export function recipientsOf({ intent, recipients }: SignedIntent): string[] {
  const named = RECIPIENT_ARGUMENTS.flatMap((name) => intent.args[name] ?? []);
  const all = [
    ...recipients,
    ...named.map((value) => (typeof value === "string" ? value : JSON.stringify(value))),
  ];
  return all.length > 0 ? [...new Set(all)] : [intent.tool];
}

/** Read `current` under the write lock, so that no call is claimed once a revocation has committed. */
export function outsideDelegation(
  agent: Agent,
  current: RegisteredAgent | undefined,
  signed: SignedIntent,
  byPerson: boolean,
): Denial | undefined {
  if (!agent.delegated) return undefined;
  if (!current?.delegation || current.publicKey !== agent.publicKey) return NO_DELEGATION;
  const { rules } = current.delegation;
  const { tool, args } = signed.intent;
  const breach = breachOf(rules, {
    action: tool,
    recipients: recipientsOf(signed),
    amount: args.amount,
    source: signed.source,
    metadata: { ...args, tool },
  });
  if (breach) return denial(breach, BREACHES[breach]);
  if (rules.requireBiometric && !byPerson)
    return denial("biometric_required", "A person must sign this call.");
  return undefined;
}
