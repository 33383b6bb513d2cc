// What the gate knows of untrusted content in a request's conversation. It informs, and is not signed.
import type { Finding } from "../../content/scan/finding.js";
import type { Origin, RequestView } from "../../service/approvals/views.js";
import { type Child, counted, el } from "../dom.js";
import { icon } from "../icons.js";
import { visibleText } from "../text.js";

const MAX_FINDINGS_SHOWN = 8;

function row(good: boolean, title: Child[], detail: string): HTMLElement {
  const words = el("div", {}, el("strong", {}, ...title), el("p", {}, visibleText(detail)));
  return el("li", { class: good ? "tone-good" : "tone-caution" }, icon(good ? "check" : "warning"), words);
}

function originRow({ argument, value, trusted, account }: Origin): HTMLElement {
  return row(trusted, [visibleText(`${argument}: ${value}`)], account);
}

function findingRow({ message, severity, provenance }: Finding): HTMLElement {
  return row(false, [visibleText(message)], `In the result of ${provenance}; ${severity} severity`);
}

function section(title: string, rows: HTMLElement[], note?: string): Child {
  if (rows.length === 0) return undefined;
  return el(
    "section",
    { class: "evidence", "aria-label": title },
    el("h2", {}, title),
    el("ul", {}, ...rows),
    note && el("p", { class: "muted" }, note),
  );
}

export function evidenceSections({ origins = [], findings = [], risk = "normal" }: RequestView): Child[] {
  const more = findings.length - MAX_FINDINGS_SHOWN;
  const rest = more > 0 ? `The audit log has ${counted(more, "more finding")}. ` : "";
  return [
    section("Where each destination came from", origins.map(originRow)),
    section(
      "What the scanners found",
      findings.slice(0, MAX_FINDINGS_SHOWN).map(findingRow),
      `${rest}This conversation's risk is ${risk}. Scanners can be wrong, and can miss things.`,
    ),
  ];
}
