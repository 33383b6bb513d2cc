import { h, render, type VNode } from "preact";
import { Text } from "./ui/text.js";

/** A component, for a page that builds its own elements. */
export function mounted(tag: "span" | "div", component: VNode<never> | VNode<object>): HTMLElement {
  const holder = document.createElement(tag);
  render(component, holder);
  return holder;
}

export const visibleText = (value: string): HTMLElement =>
  mounted("span", h(Text, { value }) as VNode<object>);
