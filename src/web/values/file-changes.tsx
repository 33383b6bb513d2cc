import type { VNode } from "preact";
import type { RequestView } from "../../service/approvals/views.js";
import { editsSection } from "../request/edits.js";

/** What a call does to files, if it edits or writes any. */
export function FileChanges({ request }: { request: RequestView }): VNode {
  const draw = (): Node | string => editsSection(request.intent.args) || "";
  return <div key={request.id} ref={(div) => void (div?.firstChild ?? div?.append(draw()))} />;
}
