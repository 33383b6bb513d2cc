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
  | { kind: "click"; double?: boolean | undefined }
  | { kind: "submit" | "hover" }
  | { kind: "upload" }
  | { kind: "press"; key: string }
  /** `mask` is what the model wrote, if `text` holds a secret. */
  | { kind: "type"; text: string; mask: string | undefined };

/** A control in Playwright's accessibility snapshot. */
export interface AriaControl {
  role: string;
  name?: string | undefined;
  box: { x: number; y: number; width: number; height: number };
  states: Partial<
    Record<"checked" | "disabled" | "selected" | "expanded" | "pressed" | "invalid", boolean | string>
  >;
}

export interface Snapshot {
  controls: AriaControl[];
  /** The roles that count as controls. */
  roles: string[];
  /** No other will be taken. */
  isLast: boolean;
}

/** The input that an element takes. With "done", the page has entered a secret itself. */
export type Input = "pointer" | "enter" | "keys" | "fill" | "select" | "slide" | "files" | "done";
export type Prepared = { problem: string } | { input: Input; blur?: boolean };

/** The attribute by which Playwright finds an element that the in-page code chose. */
export type Mark = `data-callseal-${string}`;

export interface Reading {
  url: string;
  text: string;
  hidden: number;
}

export interface PageCalls {
  /** Pairs the snapshot's controls with their elements. False if some have moved or appeared since. */
  adopt(snapshot: Snapshot): boolean;
  /** Adopts the snapshot and reads, in one turn. Gives nothing if it is out of date, unless it is the last. */
  read(snapshot: Snapshot): Reading | undefined;
  hasRef(ref: string): boolean;
  /** Checks the element against the claim, marks it, and stops input that comes after it has changed. */
  prepare(ref: string, claim: Claim, action: Action, mark: Mark): Prepared;
  /** Ends what `prepare` began. Gives the reason if the input was stopped. */
  finish(): string | undefined;
  /** A field's value as a reading shows it, a slider's, or whether a box is ticked. */
  valueAt(ref: string): string | undefined;
  isAnimating(): boolean;
  /** Whether a person could see an element. */
  shows(element: unknown): boolean;
  markRoot(mark: Mark): void;
  /** Each block's text and each field's value, for `cover` to pick from. */
  texts(): string[];
  /** Marks those of `texts`, and every password and secret's field. Gives how many had no mark yet. */
  cover(indexes: number[], mark: Mark): number;
  /** Marks a frame's element. */
  markElement(element: unknown, mark: Mark): void;
  unmark(mark: Mark): void;
}
