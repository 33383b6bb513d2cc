import type { GrantView } from "../../service/approvals/views.js";
import { localTime } from "../countdown.js";
import { type Child, el } from "../dom.js";
import { visibleText } from "../text.js";
import { badge, destructiveAction, intro, row, rows, type ViewContext } from "./parts.js";
import { list, post } from "./service.js";

function grantRow({ id, status, document, used, signedBy }: GrantView, context: ViewContext): HTMLElement {
  const { tool, agent, thread, folder, calls, expiresAt } = document;
  return row(
    tool,
    badge(status === "active" ? "good" : "neutral", status),
    [
      el(
        "div",
        {},
        visibleText(agent),
        " in ",
        visibleText(thread),
        ", signed by ",
        visibleText(signedBy.join(", ")),
      ),
      folder !== undefined && el("code", { class: "preview" }, visibleText(folder)),
      `${used} of ${calls} calls · until `,
      localTime(expiresAt),
    ],
    status === "active" &&
      destructiveAction(
        "Revoke",
        "Revoke this grant? The next call asks a person again.",
        () => post("grants/revoke", { id }),
        context,
      ),
  );
}

export async function grantsView(context: ViewContext): Promise<Child[]> {
  const grants = await list<GrantView>("grants");
  return [
    intro("A grant is one signature for several calls, within bounds."),
    rows(
      grants.map((grant) => grantRow(grant, context)),
      "Nobody has signed a grant.",
    ),
  ];
}
