import type { VNode } from "preact";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18Z";
const OUTLINES = {
  seal: "M12 3a4 4 0 0 1 3.4 1.9 4 4 0 0 1 3.7 3.7 4 4 0 0 1 0 6.8 4 4 0 0 1-3.7 3.7 4 4 0 0 1-6.8 0 4 4 0 0 1-3.7-3.7 4 4 0 0 1 0-6.8 4 4 0 0 1 3.7-3.7A4 4 0 0 1 12 3ZM9 12l2.2 2.2L15 10",
  key: "M8 11.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9ZM11.3 12.7 20 4M16.5 7.5l3 3M14 10l2 2",
  check: `${RING}M8 12.3l2.8 2.8L16 9.5`,
  cross: `${RING}M9 9l6 6M15 9l-6 6`,
  clock: `${RING}M12 7.5V12l3 2`,
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8ZM4.5 20.5c1-3.5 4-5 7.5-5s6.5 1.5 7.5 5",
  warning: "M12 3.5 2.5 20h19ZM12 10v4.5M12 17.2v.1",
};

export type IconName = keyof typeof OUTLINES;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={OUTLINES[name]} />
    </svg>
  );
}
