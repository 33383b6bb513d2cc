import type { ScannerFinding } from "./finding.js";

const ANY_INVISIBLE = /[\uFE00-\uFE0F\u202D\u202E\u2060-\u2064\uFEFF\uDB40\u200B-\u200D]/;
/** The flags of England, Scotland and Wales are the one honest use of tag characters. */
const FLAG = /\u{1F3F4}[\u{E0061}-\u{E007A}]{5}\u{E007F}/gu;

const RULES = [
  [/[\u{E0020}-\u{E007E}]{4,256}/u, "high", "Invisible tag characters spell out hidden text."],
  [
    /(?:[\uFE00-\uFE0F]|[\u{E0100}-\u{E01EF}]){8,256}/u,
    "medium",
    "A run of variation selectors can carry hidden data.",
  ],
  [
    /(?:[\u200B\u200C\u2060-\u2064\uFEFF]|\u200D){16,256}/,
    "medium",
    "A run of zero-width characters can carry hidden data.",
  ],
  [/[\u202D\u202E].{0,64}/, "medium", "A direction override makes text read differently than it shows."],
  [
    /(?:[A-Za-z](?:[\u200B\u200C\u2060\uFEFF]|\u200D)){3,64}/,
    "medium",
    "Zero-width characters split a word.",
  ],
] as const;

export function scanInvisible(text: string): ScannerFinding[] {
  if (!ANY_INVISIBLE.test(text)) return [];
  const searched = text.replace(FLAG, "");
  return RULES.flatMap(([pattern, severity, message]) => {
    const evidence = pattern.exec(searched)?.[0];
    return evidence ? [{ id: "invisible-unicode", severity, message, evidence }] : [];
  });
}
