export type Child = Node | string | false | undefined;

/** Builds an element. Strings become text nodes, so nothing passed here is ever parsed as HTML. */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = withAttributes(document.createElement(tag), attributes);
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

export function withAttributes<E extends Element>(element: E, attributes: Record<string, string>): E {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** A button that ignores presses while it is `aria-disabled`, which keeps the keyboard's place as `disabled` would not. */
export function button(className: string, onPress: () => void, ...children: Child[]): HTMLButtonElement {
  const element = el("button", { type: "button", class: className }, ...children);
  element.addEventListener("click", () => {
    if (element.ariaDisabled !== "true") onPress();
  });
  return element;
}

/** One row of a description list. */
export function fact(name: string, ...value: Child[]): HTMLElement {
  return el("div", {}, el("dt", {}, name), el("dd", {}, ...value));
}

/** "1 item", "1,200 items". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
