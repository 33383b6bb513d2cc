// A trace as one HTML file, with no script and nothing to fetch.
import { html, raw } from "hono/html";
import { sha256 } from "#crypto";
import { ownValue } from "../verify/arguments.js";
import type { Json } from "../verify/canonical.js";
import { KIND_KEYS, labelIn, type TraceReader } from "../verify/read-trace.js";
import { printable, printableJson } from "../visible.js";

type Markup = ReturnType<typeof html>;

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; margin-bottom: 0; }
p, time, small { color: light-dark(#59616b, #a4acb6); }
ol { list-style: none; padding: 0; }
li { --tone: light-dark(#59616b, #a4acb6); border-left: 3px solid var(--tone); margin: 2px 0; padding: .4rem .8rem; }
.good { --tone: light-dark(#176c37, #62c884); }
.wait { --tone: light-dark(#8a5800, #e5b34d); }
.bad { --tone: light-dark(#b3261e, #ff8d84); }
summary { cursor: pointer; }
summary > * { margin-right: .6rem; }
time, small, pre { font: 13px/1.5 ui-monospace, monospace; }
b { color: var(--tone); }
pre { white-space: pre-wrap; padding: .8rem; background: light-dark(#f3f4f6, #22262b); border-radius: 6px; }
`;
const STYLE_HASH = Buffer.from(sha256(STYLE), "base64url").toString("base64");
const POLICY = `default-src 'none'; style-src 'sha256-${STYLE_HASH}'`;
const TONES: [string, RegExp][] = [
  ["good", /^(ALLOW|ALLOW_SANITIZED|approved|confirmed|ran|cached|replayed)$/],
  ["wait", /^(REQUIRE_APPROVAL|WARN|RESTRICT|unknown|finding|risk_change|taint_activation)$/],
  ["bad", /^(BLOCK|QUARANTINE|rejected|failed)$/],
];

/** Indented JSON with each hidden character escaped. */
export function indentedJson(value: unknown): string {
  return JSON.stringify(value, null, 2).split("\n").map(printableJson).join("\n");
}

function row(event: Json, index: number): Markup {
  const data = ownValue(event, "data") ?? event;
  const kind = labelIn(event, KIND_KEYS) ?? "entry";
  const [approved, reasons] = [ownValue(data, "approved"), ownValue(data, "reasons")];
  const answer = ownValue(data, "confirmation") ? "confirmed" : approved ? "approved" : "rejected";
  const status =
    typeof approved === "boolean" ? answer : labelIn(data, ["outcome", "verdict", "state", "severity"]);
  const tone = TONES.find(([, words]) => words.test(status ?? "") || words.test(kind))?.[0];
  const about = [
    labelIn(data, ["tool", "message", "by"]) ?? labelIn(ownValue(data, "approval"), ["person"]),
    ...(Array.isArray(reasons) ? reasons : []),
  ].filter((part) => typeof part === "string");
  return html`<li class="${tone}"><details><summary><small>${index}</small>
<time>${printable(labelIn(event, ["timestamp"]) ?? "", 40)}</time> <strong>${printable(kind, 60)}</strong>
<b>${printable(status ?? "", 60)}</b> <span>${printable(about.join(" · "), 200)}</span></summary>
<pre>${indentedJson(event)}</pre></details></li>\n`;
}

export function timeline(trace: TraceReader): string {
  const session = printable(trace.sessionId ?? "unknown", 128);
  const { events, findings, decisions } = trace;
  const entries = events.length > 0 ? events : [...findings, ...decisions];
  return String(html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Trace ${session}</title><style>${raw(STYLE)}</style></head>
<body><h1>Trace ${session}</h1>
<p>Events: ${events.length}. Findings: ${findings.length}. Decisions: ${decisions.length}.
This page proves nothing: check the trace's file with <code>callseal verify</code>.</p>
<ol>${entries.map(row)}</ol></body></html>\n`);
}
