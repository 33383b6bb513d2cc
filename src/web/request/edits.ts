import { h, type VNode } from "preact";
import type { RequestView } from "../../service/approvals/views.js";
import type { JsonObject } from "../../verify/canonical.js";
import { mounted } from "../text.js";
import { FileChanges } from "../values/file-changes.js";

export function editsSection(args: JsonObject): HTMLElement | false {
  const request = { intent: { tool: "", args } } as RequestView;
  const section = mounted("div", h(FileChanges, { request }) as VNode<object>);
  return section.hasChildNodes() && section;
}
