import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { el } from "../../dom.js";
import type { View } from "../parts.js";
import type { ViewProps } from "./view.js";

/** Shows a view that builds its own DOM. */
export function handBuilt(view: View): (props: ViewProps) => VNode {
  return function HandBuilt({ member, subject }) {
    const holder = useRef<HTMLDivElement>(null);
    useEffect(() => {
      const left = new AbortController();
      async function redraw(news?: Node): Promise<void> {
        const content = await view({ member, subject, signal: left.signal, redraw });
        if (!left.signal.aborted)
          holder.current?.replaceChildren(el("div", { class: "view" }, news, ...content));
      }
      void redraw();
      return () => left.abort();
    }, [subject]);
    return <div ref={holder} />;
  };
}
