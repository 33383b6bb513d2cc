import { parentPort, workerData } from "node:worker_threads";
import { convert } from "html-to-text";

const { html, url } = workerData as { html: string; url: string };
const absolute = (link: string): string => (URL.canParse(link, url) ? new URL(link, url).href : link);

parentPort?.postMessage(
  convert(html, {
    wordwrap: false,
    limits: { maxDepth: 500 },
    selectors: [
      ...["script", "style", "template", "svg", "img"].map((selector) => ({ selector, format: "skip" })),
      ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({
        selector,
        options: { uppercase: false },
      })),
      { selector: "a", options: { pathRewrite: absolute } },
      { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
      ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " | " } })),
    ],
  }),
);
