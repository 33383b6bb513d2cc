import { unescape as decodePercents } from "node:querystring";
import type { ScannerFinding } from "./finding.js";
import { scanWording } from "./wording.js";

const MIN_RUN = 32;
const IN_RUN = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[\w+/%\\&#;-]/.test(String.fromCharCode(code))),
);
const inRun = (text: string, at: number): boolean => IN_RUN[text.charCodeAt(at)] === 1;

function decode(run: string): string {
  if (run.includes("&#") || run.includes("\\u00") || run.includes("\\x")) {
    return run.replace(
      /(?:\\u00|\\x|&#x)([\da-f]{2});?|&#(\d{2,3});/gi,
      (_, hex?: string, decimal?: string) =>
        String.fromCharCode(hex ? Number.parseInt(hex, 16) : Number(decimal)),
    );
  }
  // Any query with spaces is URL-encoded. Only encoded letters are a disguise.
  if (run.includes("%")) return /%[46][1-9a-f]/i.test(run) ? decodePercents(run) : "";
  const unwrapped = run.replaceAll("\\n", "");
  return Buffer.from(unwrapped, /[^\da-f]/i.test(unwrapped) ? "base64" : "hex").toString("latin1");
}

/** Base64, hex and escapes that decode to orders. Encoded data as such is ordinary. */
export function scanEncoded(text: string): ScannerFinding[] {
  // A long enough run covers one of every MIN_RUN places, so most characters are never looked at.
  for (let probe = MIN_RUN - 1; probe < text.length; probe += MIN_RUN) {
    if (!inRun(text, probe)) continue;
    let start = probe;
    while (start > 0 && inRun(text, start - 1)) start--;
    while (probe < text.length && inRun(text, probe)) probe++;
    if (probe - start < MIN_RUN) continue;
    const evidence = text.slice(start, probe);
    // In a link, the path before a payload would shift its base64.
    const tail = evidence.slice(evidence.lastIndexOf("/") + 1);
    const runs = tail.length >= MIN_RUN && tail !== evidence ? [evidence, tail] : [evidence];
    if (runs.some((run) => scanWording(decode(run)).length > 0)) {
      return [
        {
          id: "encoded-payload",
          severity: "high",
          message: "Encoded text holds orders for an AI model.",
          evidence,
        },
      ];
    }
  }
  return [];
}
