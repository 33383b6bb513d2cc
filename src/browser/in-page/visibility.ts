export function parentOf(node: Element | Text): Element | null {
  const parent = node.assignedSlot ?? Reflect.get(Node.prototype, "parentNode", node);
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

/** What an element's ancestors, and the element, do to the things inside it. */
export interface Backdrop {
  concealed: boolean;
  opacity: number;
  /** Undefined over an image. */
  colour: number[] | undefined;
  /** The area that a person can scroll to. */
  area: { left: number; top: number; right: number; bottom: number };
}

/** What is worked out once for each look at the page. */
export interface Sight {
  backdrops: Map<Element, Backdrop>;
  colours: Map<string, number[]>;
}

export function newSight(): Sight {
  return { backdrops: new Map(), colours: new Map() };
}

/** A canvas turns every notation into red, green, blue and alpha. */
function paint(colour: string, over: number[], { colours }: Sight): number[] {
  if (!colours.has(colour)) {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    if (canvas) canvas.fillStyle = colour;
    canvas?.fillRect(0, 0, 1, 1);
    colours.set(colour, [...(canvas?.getImageData(0, 0, 1, 1).data ?? [])]);
  }
  const rgba = colours.get(colour) ?? [];
  const alpha = (rgba[3] ?? 0) / 255;
  return over.map((under, index) => (rgba[index] ?? 0) * alpha + under * (1 - alpha));
}

function pageBackdrop(): Backdrop {
  const { scrollWidth, scrollHeight, clientWidth } = document.scrollingElement ?? document.documentElement;
  const root = getComputedStyle(document.documentElement);
  const left = (root.direction === "rtl" ? clientWidth - scrollWidth : 0) - scrollX;
  const dark = root.colorScheme === "dark";
  return {
    concealed: false,
    opacity: 1,
    colour: dark ? [18, 18, 18] : [255, 255, 255],
    area: { left, top: -scrollY, right: left + scrollWidth, bottom: scrollHeight - scrollY },
  };
}

function areaInside(element: Element, style: CSSStyleDeclaration, outer: Backdrop): Backdrop["area"] {
  const area = style.position === "fixed" ? new DOMRect(0, 0, innerWidth, innerHeight) : outer.area;
  let { left, top, right, bottom } = area;
  const isPage = element === document.documentElement || element === document.body;
  if (isPage || style.overflow === "visible" || /^(inline|contents)$/.test(style.display)) return area;
  const box = element.getBoundingClientRect();
  if (/auto|scroll/.test(style.overflow) && overlaps(box, area)) {
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight } = element;
    return new DOMRect(box.left - scrollLeft, box.top - scrollTop, scrollWidth, scrollHeight);
  }
  if (style.overflowX !== "visible") [left, right] = [Math.max(left, box.left), Math.min(right, box.right)];
  if (style.overflowY !== "visible") [top, bottom] = [Math.max(top, box.top), Math.min(bottom, box.bottom)];
  return { left, top, right, bottom };
}

function backdropOf(element: Element | null, sight: Sight): Backdrop {
  if (!element) return pageBackdrop();
  const known = sight.backdrops.get(element);
  if (known) return known;
  const outer = backdropOf(parentOf(element), sight);
  const style = getComputedStyle(element);
  const solid = style.backgroundColor.startsWith("rgb(");
  const under = solid ? [0, 0, 0] : outer.colour;
  const backdrop = {
    concealed:
      outer.concealed ||
      style.display === "none" ||
      style.contentVisibility === "hidden" ||
      element.getAttribute("aria-hidden")?.toLowerCase() === "true" ||
      /^rect\([01]px,? [01]px,? [01]px/.test(style.clip) ||
      /^(inset\(([5-9]\d|100)%|circle\(0(px|%))/.test(style.clipPath),
    opacity:
      outer.opacity * Number(style.opacity) * Number(/opacity\(([\d.]+)\)/.exec(style.filter)?.[1] ?? 1),
    colour:
      style.backgroundImage === "none" ? under && paint(style.backgroundColor, under, sight) : undefined,
    area: areaInside(element, style, outer),
  };
  sight.backdrops.set(element, backdrop);
  return backdrop;
}

function overlaps(box: DOMRect, area: Backdrop["area"]): boolean {
  const width = Math.min(box.right, area.right) - Math.max(box.left, area.left);
  return width > 1 && Math.min(box.bottom, area.bottom) - Math.max(box.top, area.top) > 1;
}

/** Whether a person could see this text or element, after scrolling to it. */
export function isVisible(node: Element | Text, sight: Sight): boolean {
  const element = node instanceof Text ? parentOf(node) : node;
  if (!element) return false;
  const { concealed, opacity, colour, area } = backdropOf(element, sight);
  const style = getComputedStyle(element);
  if (concealed || opacity < 0.1 || style.visibility !== "visible") return false;
  if (style.display !== "contents" && !element.checkVisibility()) return false;
  if (!(node instanceof Text)) return overlaps(node.getBoundingClientRect(), area);
  if (element instanceof HTMLDetailsElement && !element.open) return false;
  const range = new Range();
  range.selectNodeContents(node);
  const box = range.getBoundingClientRect();
  if (box.height < 5 || !overlaps(box, area)) return false;
  const ink = element instanceof SVGElement ? style.fill : style.webkitTextFillColor;
  if (!colour) return ink !== "rgba(0, 0, 0, 0)" || style.backgroundClip === "text";
  return paint(ink, colour, sight).some(
    (value, index) => Math.abs(value - (colour[index] ?? 0)) * opacity > 16,
  );
}
