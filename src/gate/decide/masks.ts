// A mask that is not going back where it came from takes a person. The policy judges its value, too.
import { type Decision, decision, denial, strictest } from "../../policy/decide/decision.js";
import { asksPerson } from "../../policy/types.js";
import { printable } from "../../visible.js";
import type { Call } from "../call.js";
import type { Judged } from "./decide.js";

const MAX_MASKS_SHOWN = 10;

function* toolMessages(call: Call): Generator<string> {
  for (let link: Call | undefined = call; link; link = link.caller?.call) {
    for (const entry of link.transcript.entries()) {
      if (entry.author === "tool") yield entry.body.text;
    }
  }
}

/** The policy's own message could quote the value. */
function onValues({ verdict, reason, signers }: Decision, before: Decision): Decision | undefined {
  if (verdict === "deny")
    return denial(reason, "The policy refuses this call with the value that its mask hides.");
  if (!asksPerson(verdict) || (verdict === "confirm" && asksPerson(before.verdict))) return undefined;
  if (before.verdict === "passkey") return { ...before, signers };
  return {
    ...decision(verdict, "secret_moved", "With the value that its mask hides, this call needs a person."),
    signers,
  };
}

/** Never loosens a decision. */
export async function judgeMasks(
  call: Call,
  judged: Judged,
  decideOn: (args: Judged["args"]) => Promise<Decision>,
): Promise<Judged> {
  const { decision: before, args } = judged;
  if (before.verdict === "deny") return judged;
  const found = await call.secrets.prepare(args, before, () => toolMessages(call));
  if (!found) return judged;
  const strays = found.uses.filter(({ route }) => route === undefined);
  const sentences = strays
    .slice(0, MAX_MASKS_SHOWN)
    .map(
      ({ written, argument, mask }) =>
        `${decodeURIComponent(written)} in "${printable(argument, 100)}" hides a secret from ${mask.source}.`,
    );
  if (strays.length > sentences.length) sentences.push(`So do ${strays.length - sentences.length} more.`);
  const message = [
    ...(asksPerson(before.verdict) ? [before.message] : []),
    ...sentences,
    "If you sign, the tool gets the secret itself.",
  ].join(" ");
  const asked = strays.length > 0 ? decision("passkey", "secret_moved", message) : undefined;
  const raised = strictest(asked, onValues(await decideOn(found.args), before));
  if (!raised) return judged;
  return { ...judged, decision: { ...before, ...strictest(raised, before) }, butForOwnResults: undefined };
}
