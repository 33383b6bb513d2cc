// Holds an agent of a shared service to its delegation.

import type { Charge } from "../../policy/index.js";
import type { Signer } from "../../store/key-file.js";
import type { SqlTask } from "../../store/sql.js";
import type { Denial, SignedIntent } from "../shapes.js";
import type { RegisteredAgent } from "../team/agents.js";
import { judgeAction } from "../team/service-policy.js";
import { afterCharges, type Charged, Counters, type KeyedCharge, withKeys } from "./limits.js";

export interface Agent extends Partial<Pick<RegisteredAgent, "delegation" | "isSuccessor">> {
  id: string;
  publicKey: string;
  /** False for the embedded service's own agent, which answers to its policy alone. */
  delegated: boolean;
  /** The embedded agent's key. Ed25519 is deterministic, so signing again checks a signature at less cost. */
  signer?: Signer;
  /** The webhook that its requests go to. */
  outbox?: string;
}

export function denial(code: Denial["code"], message: string): Denial {
  return { status: "denied", code, message };
}

export const NO_DELEGATION: Denial = denial(
  "delegation_invalid",
  "The agent has no delegation in force. An administrator must grant one.",
);

/** A delegation's counters are apart from the agent's own, which it names itself. No agent's id has a space. */
const delegationOf = (agent: string): string => `${agent} delegation`;

export function afterDelegatedCharges(
  agent: string,
  thread: string,
  charges: readonly Charge[],
): SqlTask<Charged[] | Denial> {
  return afterCharges({ agent: delegationOf(agent), thread }, charges);
}

/** All that a call would charge, its delegation's counters first, or else why the delegation refuses it. */
export function chargesOf(
  agent: Agent,
  current: Pick<Agent, "delegation" | "publicKey"> | undefined,
  { intent, recipients, source, charges }: SignedIntent,
  byPerson: boolean,
): KeyedCharge[] | Denial {
  if (!agent.delegated) return withKeys(intent, charges);
  if (!current?.delegation || current.publicKey !== agent.publicKey) return NO_DELEGATION;
  const { rules, expiresAt } = current.delegation;
  // It may have run out while the transaction waited for a lock.
  if (Date.now() >= expiresAt) return NO_DELEGATION;
  const { tool, args, thread, user } = intent;
  const judged = judgeAction(rules, {
    action: tool,
    args,
    user,
    recipients,
    source,
    metadata: { ...args, tool },
  });
  if ("code" in judged) return denial(judged.code, judged.message);
  if (rules.requireBiometric && !byPerson)
    return denial("biometric_required", "A person must sign this call.");
  return [
    ...withKeys({ agent: delegationOf(agent.id), thread }, judged.charges),
    ...withKeys(intent, charges),
  ];
}

/** The counters after a call that the delegation and every limit allow, or else why not. It charges nothing. */
export function* admitCall(
  agent: Agent,
  current: RegisteredAgent | undefined,
  signed: SignedIntent,
  byPerson: boolean,
): SqlTask<Charged[] | Denial> {
  const charges = chargesOf(agent, current, signed, byPerson);
  return "status" in charges ? charges : yield* new Counters().after(charges);
}
