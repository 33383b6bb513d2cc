import type { VNode } from "preact";
import { Notice } from "../ui/parts.js";

/** The style sheet shows each one only while this component's parent holds what it warns of. */
export function Cautions(): VNode {
  return (
    <>
      <div class="caution-if if-look-alike">
        <Notice tone="caution" icon="warning" title="This request holds look-alike letters">
          Each underlined letter is not the one that it looks like, so a name or an address may not be the one
          that you know.
        </Notice>
      </div>
      <div class="caution-if if-hidden">
        <Notice tone="caution" icon="warning" title="This request holds hidden characters">
          Each is shown as its code in a box. They can make text look like something else.
        </Notice>
      </div>
      <div class="caution-if if-folded">
        <Notice tone="caution" icon="warning" title="Part of this request is folded">
          An approval covers all of it. Use “Show more” above to read the rest.
        </Notice>
      </div>
    </>
  );
}
