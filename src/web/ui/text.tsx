import { Fragment, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { groupDigits } from "../values/digits.js";
import { drawText } from "../values/draw-text.js";

const FIRST_VIEW = 1000;

/** Text from a user, a model or a tool. `grouped` sets its long numbers in threes, as suits a summary. */
export function Text({ value, grouped }: { value: string; grouped?: boolean }): VNode {
  return useMemo(
    () => (
      <Fragment key={value}>{drawText(value, { left: FIRST_VIEW }, grouped ? groupDigits : String)}</Fragment>
    ),
    [value, grouped],
  );
}
