// Identify: which line of which ledger is this call's. Under another name or ledger, it would run a second time.
import type { Call, Checkpoints } from "./call.js";
import { Refusal } from "./refusal.js";

const OTHER_LEDGER =
  "This call did not run. Another callseal store has served this conversation, so this one cannot tell what " +
  "already ran or how much of a limit is used. Start a new thread. To carry threads across replicas and restarts, " +
  "the application must give them all one store and one agent: a shared service, or a home that lasts.";

/**
 * Several seals may share a thread, each with its own ledger. So a ledger is not named for the whole thread, but for
 * each place where another would repeat a call or restart a limit. One nested node can be several subagents'.
 */
function placesOf({ tool, rule }: Call, { nodes }: Checkpoints): string[] {
  const node = nodes.length > 1 ? [nodes, tool, rule.hash] : [nodes];
  return [node, ...(rule.limited ? [[tool, rule.hash]] : [])].map((place) => JSON.stringify(place));
}

async function isServedElsewhere(call: Call): Promise<boolean> {
  const { checkpoints, authority } = call;
  if (!checkpoints) return false;
  for (const place of placesOf(call, checkpoints)) {
    if ((await checkpoints.ledgerAt(place, authority.ledgerId)) !== authority.ledgerId) return true;
  }
  return false;
}

/** A plain read needs nothing from the other ledger but the thread's mark, which is then assumed. */
function withoutItsLedger(call: Call): Call {
  const { rule, args, seal } = call;
  const isCounted = rule.limited || seal.meter.budget.thread !== undefined;
  if (rule.risk !== "read" || isCounted || ["agent", "passkey"].includes(rule.decide(args).verdict)) {
    throw new Refusal("ledger_mismatch", OTHER_LEDGER);
  }
  return { ...call, unseenSource: "a part of it that another store served" };
}

export async function identify(call: Call): Promise<Call> {
  if (await isServedElsewhere(call)) return withoutItsLedger(call);
  const { thread, formerTask: task, tool } = call;
  if (task === undefined || call.rule.unconditional) return call;
  const { claim, request } = await call.authority.challenge({ thread, task, tool }, 1);
  if (!claim && !request) return call;
  call.draft.note({ task });
  return { ...call, task };
}
