// The small parts that every page is built from.
import type { ComponentChildren, VNode } from "preact";
import { Icon, type IconName } from "./icon.js";

export type Tone = "good" | "bad" | "caution" | "neutral";

export interface Children {
  children?: ComponentChildren;
}

interface ButtonProps extends Children {
  class?: string;
  /** It then ignores presses, and keeps the keyboard's place as `disabled` would not. */
  held?: boolean;
  onPress(): void;
}

export function Button({ class: className = "button", held, onPress, children }: ButtonProps): VNode {
  return (
    <button
      type="button"
      class={className}
      aria-disabled={held || undefined}
      onClick={() => held || onPress()}
    >
      {children}
    </button>
  );
}

export interface Statement extends Children {
  tone: Tone;
  icon: IconName;
  title: string;
}

export function Notice({ tone, icon, title, children }: Statement): VNode {
  return (
    <div class={`notice tone-${tone}`}>
      <Icon name={icon} />
      <div>
        <strong>{title}</strong>
        <p>{children}</p>
      </div>
    </div>
  );
}

export function Badge({ tone, children }: Children & { tone: Tone }): VNode {
  return <span class={`badge tone-${tone}`}>{children}</span>;
}

/** One row of a description list. */
export function Fact({ name, children }: Children & { name: string }): VNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function Command({ children }: Children): VNode {
  return <code class="command">{children}</code>;
}

/** A moment in the reader's own time zone. */
export function Time({ at }: { at: number | string }): VNode {
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}
    </time>
  );
}

/** "1 item", "1,200 items". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
