// Reads resume values in the forms of LangChain's own middleware and of Agent Chat UI. "approve" is only a wake-up.
import { isDeepStrictEqual } from "node:util";
import { sha256 } from "#crypto";
import type { Objection } from "../gate/call.js";

/** A call's place among its turn's paused calls, before this resume. */
export interface Turn {
  rank: number;
  count: number;
  /** The resume values that it took in earlier resumes, when other calls may have been paused. */
  earlier: readonly unknown[];
}

interface Decision {
  type?: unknown;
  message?: unknown;
  editedAction?: unknown;
  edited_action?: unknown;
}

const MISCOUNTED = "The resume's decisions could not be matched to the paused calls.";

export function decisionsIn(answer: unknown): Decision[] {
  if (answer === "reject") return [{ type: "reject" }];
  const { type, decisions } = Object(answer);
  return [type === "reject" ? answer : (decisions ?? answer)].flat().map(Object);
}

// "respond" answers in the tool's place. Its text reaches the model as a reason, never as the tool's result.
const stops = ({ type }: Decision): boolean => type === "reject" || type === "respond";
const edits = ({ type }: Decision): boolean => type === "edit";

/** Whether a resume value rejects or edits any call. */
export const objects = (answer: unknown): boolean =>
  decisionsIn(answer).some((each) => stops(each) || edits(each));

function ownDecision(answer: unknown, turn: Turn | undefined): Decision | undefined {
  const decisions = decisionsIn(answer);
  if (decisions.length < 2) return decisions[0];
  if (turn?.earlier.some((taken) => isDeepStrictEqual(taken, answer))) return undefined;
  if (turn?.count === decisions.length) return decisions[turn.rank];
  // Someone objects to something, and it may be this call.
  return (
    decisions.find(stops) ?? (decisions.some(edits) ? { type: "reject", message: MISCOUNTED } : undefined)
  );
}

export function objectionIn(answers: readonly unknown[], turn: Turn | undefined): Objection | undefined {
  const stop = answers.map((answer) => ownDecision(answer, turn)).find((own) => own && stops(own));
  if (stop) return { kind: "reject", reason: typeof stop.message === "string" ? stop.message : undefined };
  // LangGraph offers the last value again to a wake-up that brings none.
  const editing = answers
    .filter((answer) => decisionsIn(answer).some(edits))
    .filter((answer, index, all) => !isDeepStrictEqual(answer, all[index - 1]));
  const last = editing.length > 0 ? ownDecision(editing.at(-1), turn) : undefined;
  if (!last || !edits(last)) return undefined;
  const { name, args } = Object(last.editedAction ?? last.edited_action);
  return { kind: "edit", key: sha256(JSON.stringify(editing)), tool: name, args };
}
