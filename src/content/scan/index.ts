import { sha256 } from "#crypto";
import { printable } from "../../visible.js";
import { scanAddresses } from "./addresses.js";
import { scanEncoded } from "./encoded.js";
import type { Finding, Scanner, ScannerFinding, Severity } from "./finding.js";
import { scanInvisible } from "./invisible.js";
import { scanMarkup } from "./markup.js";
import { scanWording } from "./wording.js";

export type { Finding, Scanner, ScannerFinding, Severity } from "./finding.js";

const MAX_FINDINGS = 20;
const RANK: Readonly<Record<Severity, number>> = { high: 0, medium: 1, low: 2 };

function builtInFindings(text: string): ScannerFinding[] {
  const wording = scanWording(text);
  // Markup only tells where orders are hidden, so a text without any needs no look.
  const markup = wording.length > 0 ? scanMarkup(text) : [];
  return [...markup, ...wording, ...scanInvisible(text), ...scanEncoded(text), ...scanAddresses(text)];
}

function checked({ id, severity, message, evidence }: ScannerFinding): ScannerFinding {
  if (!Object.hasOwn(RANK, severity) || typeof evidence !== "string") throw new TypeError("Not a finding.");
  return { id: printable(id, 100), severity, message: printable(message, 500), evidence };
}

function findingsOf(scanner: Scanner, position: number, text: string, tool: string): ScannerFinding[] {
  try {
    const findings = scanner({ text, tool });
    // An async scanner is refused below; its rejection must not end the process.
    if (findings instanceof Promise) findings.catch(() => undefined);
    return findings.map(checked);
  } catch {
    // The error may quote the text, so it is left out.
    const message = `Scanner ${position + 1} threw, or did not return an array of findings.`;
    return [{ id: "scanner-failed", severity: "medium", message, evidence: message }];
  }
}

/** What the built-in scanners and `extra` find in a tool's output: the gravest first, and at most 20. */
export function scan(text: string, tool: string, extra: readonly Scanner[]): Finding[] {
  return builtInFindings(text)
    .concat(extra.flatMap((scanner, position) => findingsOf(scanner, position, text, tool)))
    .sort((a, b) => RANK[a.severity] - RANK[b.severity])
    .slice(0, MAX_FINDINGS)
    .map(({ id, severity, message, evidence }) => ({
      id,
      severity,
      message,
      evidenceHash: sha256(evidence),
      provenance: tool,
    }));
}
