import type { VNode } from "preact";
import { visibleText } from "../text.js";

/** Text from a user, a model or a tool. */
export function Text({ value }: { value: string }): VNode {
  return <span key={value} ref={(span) => span?.replaceChildren(visibleText(value))} />;
}
