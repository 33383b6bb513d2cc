// Identify: which line of which ledger is this call's. Under another name or ledger, it would run a second time.
import type { Call, Checkpoints } from "./call.js";
import { Refusal } from "./refusal.js";

export const OTHER_LEDGER: string =
  "Another callseal store or agent has served this conversation, so this one cannot tell what already ran or how " +
  "much of a limit is used. Start a new thread. To carry threads across replicas and restarts, the application " +
  "must give them all one store and one agent: a shared service, or a home that lasts and the same `name`.";

/**
 * Several seals may share a thread, each with its own ledger. So a ledger is not named for the whole thread, but for
 * each place where another would go wrong: a node, whose calls it would repeat, a tool's limits, and the mark.
 */
const placeOf = {
  node: ({ node }: Checkpoints): string => `node ${node}`,
  limits: (tool: string): string => `limits ${tool}`,
  mark: "mark",
};

/** Names `ledger` at the node and at `more`, unless another is named there already. */
export async function isServedElsewhere(
  checkpoints: Checkpoints | undefined,
  ledger: string,
  ...more: string[]
): Promise<boolean> {
  if (!checkpoints) return false;
  for (const place of [placeOf.node(checkpoints), ...more]) {
    if ((await checkpoints.ledgersAt(place, ledger)).some((noted) => noted !== ledger)) return true;
  }
  return false;
}

/** A nested graph's results may never reach the thread's messages, and its next call may be at another node. */
export function noteMarked(nested: Checkpoints, ledger: string): Promise<unknown> {
  return nested.ledgersAt(placeOf.mark, ledger);
}

async function isMarkedElsewhere(nested: Checkpoints, ledger: string): Promise<boolean> {
  return (await nested.ledgersAt(placeOf.mark)).some((noted) => noted !== ledger);
}

function isPlainRead({ rule, args, seal }: Call): boolean {
  const isCounted = rule.limited || seal.meter.budget.thread !== undefined;
  return (
    rule.risk === "read" &&
    !isCounted &&
    ["allow", "deny"].includes(rule.decide(args, { skipsRules: true }).verdict)
  );
}

async function underFormerName(call: Call, task: string): Promise<Call> {
  const { thread, tool } = call;
  const { claim, request } = await call.authority.challenge({ thread, task, tool }, 1);
  if (!claim && !request) return call;
  call.draft.note({ task });
  return { ...call, task };
}

export async function identify(given: Call): Promise<Call> {
  const { checkpoints, authority, rule, tool } = given;
  const limits = rule.limited ? [placeOf.limits(tool)] : [];
  const elsewhere = await isServedElsewhere(checkpoints, authority.ledgerId, ...limits);
  // A plain read needs nothing from the other ledger but the thread's mark, which is then assumed.
  if (elsewhere && !isPlainRead(given))
    throw new Refusal("ledger_mismatch", `This call did not run. ${OTHER_LEDGER}`);
  const call = given.formerTask === undefined ? given : await underFormerName(given, given.formerTask);
  if (!elsewhere && !(checkpoints?.isNested && (await isMarkedElsewhere(checkpoints, authority.ledgerId))))
    return call;
  return { ...call, unseenSource: "a part of it that another store served" };
}
