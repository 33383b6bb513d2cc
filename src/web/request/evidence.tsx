// What the gate knows of untrusted content in a request's conversation. It informs, and is not signed.
import type { VNode } from "preact";
import type { RequestView } from "../../service/approvals/views.js";
import { Icon } from "../ui/icon.js";
import { counted } from "../ui/parts.js";
import { Text } from "../ui/text.js";

const MAX_FINDINGS_SHOWN = 8;

interface Clue {
  isGood: boolean;
  title: string;
  detail: string;
}

function Clues({ title, clues, note }: { title: string; clues: Clue[]; note?: string }): VNode | null {
  if (clues.length === 0) return null;
  return (
    <section class="evidence" aria-label={title}>
      <h2>{title}</h2>
      <ul>
        {clues.map((clue, index) => (
          <li key={index} class={clue.isGood ? "tone-good" : "tone-caution"}>
            <Icon name={clue.isGood ? "check" : "warning"} />
            <div>
              <strong>
                <Text value={clue.title} />
              </strong>
              <p>
                <Text value={clue.detail} />
              </p>
            </div>
          </li>
        ))}
      </ul>
      {note && <p class="muted">{note}</p>}
    </section>
  );
}

export function Evidence({ request }: { request: RequestView }): VNode {
  const { origins = [], findings = [], risk = "normal" } = request;
  const more = findings.length - MAX_FINDINGS_SHOWN;
  const rest = more > 0 ? `The audit log has ${counted(more, "more finding")}. ` : "";
  return (
    <>
      <Clues
        title="Where each destination came from"
        clues={origins.map(({ argument, value, trusted, account }) => ({
          isGood: trusted,
          title: `${argument}: ${value}`,
          detail: account,
        }))}
      />
      <Clues
        title="What the scanners found"
        clues={findings.slice(0, MAX_FINDINGS_SHOWN).map(({ message, severity, provenance }) => ({
          isGood: false,
          title: message,
          detail: `In the result of ${provenance}; ${severity} severity`,
        }))}
        note={`${rest}This conversation's risk is ${risk}. Scanners can be wrong, and can miss things.`}
      />
    </>
  );
}
