export type Severity = "low" | "medium" | "high";

export interface ScannerFinding {
  readonly id: string;
  readonly severity: Severity;
  /** Shown to the approver. */
  readonly message: string;
  /** The text that gave it away. Only its hash is kept. */
  readonly evidence: string;
}

/** Looks at one untrusted tool output. A finding warns; it never grants anything. */
export type Scanner = (input: { text: string; tool: string }) => readonly ScannerFinding[];

export interface Finding {
  readonly id: string;
  readonly severity: Severity;
  readonly message: string;
  readonly evidenceHash: string;
  /** The tool whose output it was found in. */
  readonly provenance: string;
}
