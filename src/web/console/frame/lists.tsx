import { type ComponentChildren, toChildArray, type VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Children, Notice } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Action } from "./actions.js";

export function Intro({ children }: Children): VNode {
  return <p class="muted intro">{children}</p>;
}

export function Rows({ empty, label, children }: Children & { empty: string; label?: string }): VNode {
  if (toChildArray(children).length === 0) return <p class="card empty">{empty}</p>;
  return (
    <ul class="card rows" aria-label={label}>
      {children}
    </ul>
  );
}

interface RowProps extends Children {
  title: string;
  /** Beside the title, such as a badge. */
  mark?: ComponentChildren;
  /** Under the title. */
  facts?: ComponentChildren;
  controls?: ComponentChildren;
}

/** Its children go underneath, at full width. */
export function Row({ title, mark, facts, controls, children }: RowProps): VNode {
  return (
    <li class="row">
      <div class="about">
        <div class="row-title">
          <strong>
            <Text value={title} />
          </strong>
          {mark}
        </div>
        <div class="muted">{facts}</div>
      </div>
      <div class="controls">{controls}</div>
      {children}
    </li>
  );
}

export function Copyable({ text }: { text: string }): VNode {
  const [copied, setCopied] = useState<string>();
  return (
    <div class="secret">
      <code>{text}</code>
      <Action act={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}>
        {copied === text ? "Copied" : "Copy"}
      </Action>
    </div>
  );
}

/** Something that the service cannot show again. */
export function ShownOnce({ title, secret, children }: Children & { title: string; secret: string }): VNode {
  const card = useRef<HTMLDivElement>(null);
  // The button that made it may be far down a list.
  useEffect(() => void card.current?.scrollIntoView({ block: "nearest" }), [secret]);
  return (
    <div class="card" role="status" ref={card}>
      <Notice tone="good" icon="key" title={title}>
        {children}
      </Notice>
      <Copyable text={secret} />
    </div>
  );
}
