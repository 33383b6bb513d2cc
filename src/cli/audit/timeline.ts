// A trace as one HTML file, with no script and nothing to fetch.
import { html, raw } from "hono/html";
import { sha256 } from "#crypto";
import type { CallLife } from "../../service/activity/views.js";
import { CALL_STATES, describeApproval, describeStep } from "../../service/activity/words.js";
import { ownValue } from "../../verify/arguments.js";
import type { Json } from "../../verify/canonical.js";
import { KIND_KEYS, labelIn, type TraceReader } from "../../verify/read-trace.js";
import { indentedJson, printable, printableLines } from "../../visible.js";
import { argumentsLine, countsOf, utcTime } from "./call-lines.js";
import { TIMELINE_STYLE } from "./timeline-style.js";
import type { TracedThread } from "./traced-thread.js";

type Markup = ReturnType<typeof html>;

const STYLE_HASH = Buffer.from(sha256(TIMELINE_STYLE), "base64url").toString("base64");
const POLICY = `default-src 'none'; style-src 'sha256-${STYLE_HASH}'`;
const UNPROVEN = html`This page proves nothing: check the trace's file with <code>callseal verify</code>.`;
const TONES: [string, RegExp][] = [
  ["good", /^(ALLOW|ALLOW_SANITIZED|approved|confirmed|ran|cached|replayed)$/],
  ["caution", /^(REQUIRE_APPROVAL|WARN|RESTRICT|unknown|finding|risk_change|taint_activation)$/],
  ["bad", /^(BLOCK|QUARANTINE|rejected|failed)$/],
];

function eventRow(event: Json, index: number): Markup {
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
  return html`<li class="event ${tone}"><details><summary><small>${index}</small>
<time>${printable(labelIn(event, ["timestamp"]) ?? "", 40)}</time> <strong>${printable(kind, 60)}</strong>
<b>${printable(status ?? "", 60)}</b> <span>${printable(about.join(" · "), 200)}</span></summary>
<pre>${indentedJson(event)}</pre></details></li>\n`;
}

function eventsView({ events, findings, decisions }: TraceReader): Markup {
  const entries = events.length > 0 ? events : [...findings, ...decisions];
  return html`<p>Events: ${events.length}. Findings: ${findings.length}. Decisions: ${decisions.length}. ${UNPROVEN}</p>
<ol class="card">${entries.map(eventRow)}</ol>`;
}

/** The date is left out on the day that the thread began. */
function time(at: number, firstDay: string): Markup {
  return html`<time datetime="${new Date(at).toISOString()}">${utcTime(at).replace(`${firstDay} `, "")}</time>`;
}

function fact(name: string, value: string | undefined): Markup | undefined {
  return value ? html`<dt>${name}</dt><dd dir="auto">${printableLines(value)}</dd>` : undefined;
}

function callRow(call: CallLife, firstDay: string): Markup {
  const { label, tone } = CALL_STATES[call.state];
  const steps = call.steps.map(
    (step) => html`<li>${time(step.at, firstDay)} ${printable(describeStep(step))}</li>`,
  );
  return html`<li class="call ${tone}"><details><summary>${time(call.at, firstDay)}
<span class="what"><strong>${printable(call.tool, 256)}</strong> <code>${argumentsLine(call.args)}</code></span>
<span class="user">${printable(call.user ?? "", 256)}</span>
<span class="outcome"><b>${label}</b></span>
<span class="reason">${printable(call.reason, Infinity)}</span>
<span class="approval">${printable(describeApproval(call) ?? "", 256)}</span></summary>
<div class="more"><dl>${fact("Summary", call.summary)}${fact("Why it asked", call.why)}
${fact("Code", call.code)}${fact("Agent", call.agent)}
<dt>Steps</dt><dd><ol>${steps}</ol></dd>
<dt>Arguments</dt><dd>${call.args ? html`<pre>${indentedJson(call.args)}</pre>` : "The trace does not hold them."}</dd>
</dl></div></details></li>\n`;
}

function callsView({ calls, notices, exportedAt, logHasGaps }: TracedThread): Markup {
  const firstDay = utcTime(calls[0]?.at ?? exportedAt).split(" ")[0] ?? "";
  const counts = countsOf(calls).map(
    ({ state, count }) =>
      html`<li class="card ${count > 0 ? CALL_STATES[state].tone : "neutral"}"><b>${count}</b> ${CALL_STATES[state].label}</li>`,
  );
  const others = notices.map(
    ({ at, text }) => html`<li>${time(at, firstDay)} <span>${printable(text)}</span></li>`,
  );
  return html`<p>From ${firstDay}, as things stood at ${utcTime(exportedAt)}. Times are UTC. ${UNPROVEN}</p>
${logHasGaps ? html`<p class="card gaps caution">The log had lost or pruned records, so calls may be missing here.</p>` : ""}
<ul class="counts"><li class="card"><b>${calls.length}</b> ${calls.length === 1 ? "Call" : "Calls"}</li>${counts}</ul>
<div class="card"><div class="columns" aria-hidden="true"><span>Time</span><span>Call</span><span>User</span>
<span>Outcome</span><span>Reason</span><span>Approval</span></div>
<ol>${calls.map((call) => callRow(call, firstDay))}</ol></div>
${others.length > 0 ? html`<h2>Also in this thread</h2><ol class="card notices">${others}</ol>` : ""}`;
}

/** With no `thread`, as for a trace that another program wrote, it shows each event. */
export function timeline(trace: TraceReader, thread: TracedThread | undefined): string {
  const title = `${thread ? "Thread" : "Trace"} ${printable(trace.sessionId ?? "unknown", 128)}`;
  return String(html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title><style>${raw(TIMELINE_STYLE)}</style></head>
<body><h1>${title}</h1>
${thread ? callsView(thread) : eventsView(trace)}</body></html>\n`);
}
