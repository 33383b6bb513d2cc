// A home with a past: a thread of signed calls that really ran, in a log of other threads' calls.
import { tool } from "@langchain/core/tools";
import { z } from "zod";
import { openCore } from "../../dist/internals/service.js";
import { madeUp } from "../../tests/content/made-up.js";
import { conversation, openSeal, repliesIn } from "./agents.js";
import { notes, times } from "./inputs.js";

export const THREAD = "payments";
const OTHER_CALLS = [
  (n) => ["read_file", { path: `folder${n % 20}/${n}.md` }],
  (n) => ["fetch_page", { url: `https://host${n % 50}.example.com/${n}` }],
  (n) => ["update_order", { amount: n, note: `note ${n}` }],
];

/** These go straight to the journal: an agent would take minutes to make them. */
async function recordOthers(home, count) {
  const core = await openCore({ home });
  const ran = { kind: "call", agent: "bench", verdict: "agent", reason: "allowed", outcome: "ran", ms: 1 };
  for (let n = 0; n < count; n++) {
    const [tool, args] = OTHER_CALLS[n % OTHER_CALLS.length](n);
    const hash = madeUp(43, n);
    core.journal.record({
      ...ran,
      thread: `t${Math.floor(n / 100)}`,
      task: `${n}`,
      tool,
      argsHash: hash,
      resultHash: hash,
      kept: { args, verdict: "deny", kind: "closure" },
    });
    if (n % 5000 === 0) await core.journal.flush();
  }
  await core.close();
}

export async function homeWith({ signed, others }) {
  const seal = await openSeal(
    { policy: { tools: { pay: { risk: "write", trustedOutput: true } } } },
    () => {},
  );
  const schema = z.object({ to: z.string(), amount: z.number(), note: z.string() });
  const pay = (n) => ({ name: "pay", args: { to: `acct-${n % 30}`, amount: n, note: notes(80, n) } });
  const turns = times(signed / 50, (turn) => times(50, (n) => pay(50 * turn + n)));
  const play = await conversation({ seal, tools: [tool(() => "Paid.", { name: "pay", schema })], turns });
  repliesIn(await play(THREAD), signed);
  await seal.close();
  await recordOthers(seal.home, others);
  return seal.home;
}
