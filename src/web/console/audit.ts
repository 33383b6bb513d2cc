import { messageOf } from "../../errors.js";
import type { AuditPage, Verification } from "../../service/http/console/shared.js";
import { type Child, counted, el } from "../dom.js";
import { notice } from "../layout.js";
import { fieldList } from "../request/values.js";
import { visibleText } from "../text.js";
import { action, badge, field, form, input, rows, select, type ViewContext, when } from "./parts.js";
import { post } from "./service.js";

const KINDS = [
  "call",
  "authorized",
  "requested",
  "approved",
  "confirmed",
  "edited",
  "rejected",
  "enrolled",
  "administered",
];
const POLL_MS = 300;

function verdict(result: Verification): HTMLElement {
  if (result.state === "checking")
    return notice("neutral", "clock", "Checking the log…", "Every chain, signature and receipt.");
  const dated = [" Checked ", when(result.at), "."];
  if (result.state === "verified") {
    const counts = `${counted(result.records, "record")}, ${counted(result.receipts, "receipt")}.`;
    return notice("good", "check", "The log verifies", counts, ...dated);
  }
  const title = result.state === "broken" ? "The log does not verify" : "The log could not be checked";
  return notice("bad", "warning", title, visibleText(result.problem), ...dated);
}

function verificationPanel(signal: AbortSignal): HTMLElement {
  const status = el("div", { role: "status" });
  async function follow(again: boolean): Promise<void> {
    const result = await post<Verification>("audit/verify", { again }).catch(
      (error): Verification => ({ state: "unchecked", at: Date.now(), problem: messageOf(error) }),
    );
    status.replaceChildren(verdict(result));
    if (result.state === "checking" && !signal.aborted) setTimeout(() => follow(false), POLL_MS);
  }
  void follow(false);
  return el(
    "div",
    { class: "verification" },
    status,
    action("button small", ["Verify again"], () => follow(true)),
  );
}

function recordRow({ writer, seq, entry }: AuditPage["records"][number]): HTMLElement {
  const { tool, action: change, subject, outcome, by, agent, thread } = entry;
  const gist = [tool, change, subject, outcome, by && `by ${by}`, agent, thread].filter(Boolean).join(" · ");
  const kind = badge(
    entry.kind === "rejected" || outcome === "refused" ? "bad" : "neutral",
    String(entry.kind),
  );
  const details = el("details", {}, el("summary", {}, kind, visibleText(gist), when(entry.at)));
  const unfold = (): void =>
    details.append(el("div", { class: "arguments" }, fieldList({ ...entry, writer, seq })));
  details.addEventListener("toggle", unfold, { once: true });
  return el("li", { class: "record" }, details);
}

export async function auditView({ signal }: ViewContext): Promise<Child[]> {
  const found = rows([], "No record matches.");
  const older = action("button", ["Older records"], () => load(query, next));
  let query = {};
  let next: AuditPage["next"];

  /** The service searches a stretch of the log at a time, so this asks until something turns up. */
  async function load(asked: object, before?: AuditPage["next"]): Promise<void> {
    const page = await post<AuditPage>("audit/search", { ...asked, before });
    if (asked !== query || signal.aborted) return;
    if (!before) found.replaceChildren();
    found.append(...page.records.map(recordRow));
    next = page.next;
    older.hidden = !next;
    found.dataset.empty = next ? "Searching…" : "No record matches.";
    if (page.records.length === 0 && next) await load(asked, next);
  }

  await load(query);
  const kinds = select("kind", [["", "Any"], ...KINDS.map((kind): [string, string] => [kind, kind])]);
  const fields = [
    field("Text", input("text", {})),
    field("Thread", input("thread", {})),
    field("Kind", kinds),
  ];
  const search = form("Search", fields, (value) => {
    query = { text: value("text"), thread: value("thread"), kind: value("kind") };
    return load(query);
  });
  return [verificationPanel(signal), search, found, older];
}
