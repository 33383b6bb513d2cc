import type { ScannerFinding } from "./finding.js";
import { scanWording } from "./wording.js";

const OPENING = /<!--|<([a-z][a-z\d-]{0,32})\s([^<>]{1,4096})>/gi;
const HIDING =
  /display:\s?none|visibility:\s?hidden|(?:opacity|font-size):\s?0(?![.\d])|(?:left|top|text-indent):\s?-\d{4}|(?:^|\s)hidden(?:[\s=]|$)/i;

const PLACES = {
  "hidden-comment": "An HTML comment",
  "hidden-attribute": "An HTML attribute",
  "hidden-dom-text": "A hidden element",
};

/** Orders in the parts of a page that a person does not see. Hidden menus and plain comments are ordinary. */
export function scanMarkup(text: string): ScannerFinding[] {
  const found = new Map<string, ScannerFinding>();
  const inspect = (id: keyof typeof PLACES, evidence: string): void => {
    if (found.has(id) || scanWording(evidence).length === 0) return;
    found.set(id, { id, severity: "high", message: `${PLACES[id]} holds orders for an AI model.`, evidence });
  };
  OPENING.lastIndex = 0;
  for (let tag = OPENING.exec(text); tag; tag = OPENING.exec(text)) {
    const [, name, attributes] = tag;
    if (attributes) inspect("hidden-attribute", attributes);
    if (attributes && (!HIDING.test(attributes) || /^(?:img|input|br|hr|meta|link)$/i.test(name ?? "")))
      continue;
    const start = OPENING.lastIndex;
    const closing = text.indexOf(name ? `</${name}` : "-->", start);
    OPENING.lastIndex = closing < 0 ? text.length : closing;
    inspect(name ? "hidden-dom-text" : "hidden-comment", text.slice(start, OPENING.lastIndex));
  }
  return [...found.values()];
}
