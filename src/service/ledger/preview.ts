// What a claim would meet, by the claim's own tests. It only reads.
import type { SqlTask } from "../../store/sql.js";
import { nextUse } from "../approvals/grants.js";
import type { Preview, Previewing } from "../shapes.js";
import { findAgent } from "../team/agents.js";
import { shortfallOfCall } from "./budgets.js";
import { type Agent, admitCall } from "./delegated.js";
import { afterCharges } from "./limits.js";

export function* preview(agent: Agent, given: Previewing): SqlTask<Preview> {
  // Nothing here is signed, so an agent could name another.
  const call = { ...given, intent: { ...given.intent, agent: agent.id } };
  const { intent, needsPerson, grant, budget, charges } = call;
  const granted = Boolean(needsPerson && grant && (yield* nextUse(intent, call, Date.now())));
  const usage = yield* afterCharges(intent, charges);
  const current = yield* findAgent(agent.id);
  const admitted = yield* admitCall(agent, current, { ...call, charges: [] }, needsPerson && !granted);
  return {
    delegated: agent.delegated ? "here" : undefined,
    breach: "status" in admitted ? admitted : undefined,
    overLimit: "status" in usage ? usage : undefined,
    shortfall: budget && (yield* shortfallOfCall(agent.id, intent.thread, budget)),
    granted,
  };
}
