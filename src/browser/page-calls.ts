// What this process may ask of a page. Types only, and none of the DOM's: those stay in in-page/.

/** What a model repeats in its call, and so what the policy and a person judge. */
export interface Claim {
  url: string;
  role: string;
  label: string;
  target?: string | undefined;
  fields?: string[] | undefined;
}

export type Action =
  | { kind: "click" | "submit" }
  | { kind: "type"; text: string; mask: string | undefined }
  | { kind: "upload"; name: string; base64: string };

export interface Reading {
  url: string;
  text: string;
  hidden: number;
  heldBack: boolean;
}

export interface PageCalls {
  read(): Reading;
  hasRef(ref: string): boolean;
  /** Gives the reason if it refuses. */
  act(ref: string, claim: Claim, action: Action): string | undefined;
  /** Whether a person could see an element. */
  shows(element: unknown): boolean;
}
