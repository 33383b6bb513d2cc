import type { RequestView } from "../service/approvals/views.js";
import { api, isNotFound } from "./api.js";
import { el } from "./dom.js";
import { pageSubject, showLoadFailure, showMessage, showPage } from "./layout.js";
import { requestCard } from "./request/card.js";
import { decisionPanel } from "./request/decision.js";

const TITLES = {
  pending: "Approval needed",
  approved: "Approved",
  rejected: "Rejected",
  expired: "Expired",
  edited: "Edited",
};
const path = `requests/${pageSubject()}`;
let shown: AbortController | undefined;

function show(request: RequestView): void {
  shown?.abort();
  shown = new AbortController();
  const decision = request.status === "pending" && decisionPanel(request, shown.signal, show);
  const card = requestCard(request, decision, () => showAfterExpiry(request));
  showPage(TITLES[request.status], card);
}

/** Someone may have decided elsewhere in time, and "Expired" would then say that a call which ran did not. */
async function showAfterExpiry(request: RequestView): Promise<void> {
  const latest = await api<RequestView>(path).catch(() => request);
  show(latest.status === "pending" ? { ...latest, status: "expired" } : latest);
}

async function load(): Promise<void> {
  try {
    show(await api<RequestView>(path));
  } catch (error) {
    if (!isNotFound(error)) return showLoadFailure(error, load);
    const advice = el("p", {}, "No request has this address. Check that the whole link was copied.");
    showMessage("neutral", "cross", "Request not found", advice);
  }
}

await load();
