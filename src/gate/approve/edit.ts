// An edited call keeps its name, and so its one line in the ledger. Its new arguments go through every stage again,
// from the schema on. The edit is in the store, so each resume and replay comes to the same arguments.
import { CallSecrets } from "../../content/secrets/call-secrets.js";
import type { Changes, RecordedRequest } from "../../protocol/authority.js";
import { editProblem, hashOfEdit, namesIn } from "../../service/approvals/edits.js";
import { canonicalJson, type JsonObject } from "../../verify/canonical.js";
import { printable } from "../../visible.js";
import type { Arrival, Call, CheckedCall, Objection, Outcome } from "../call.js";
import { isPlainObject, snapshot } from "../check/arguments.js";
import { checkNames, checkParsed, refuseKnownValues } from "../check/check.js";
import { restoredArgs, storedArgs } from "../record/stored-args.js";
import { Refusal } from "../refusal.js";
import { coerce } from "../repair/coerce.js";

const MAX_VALUE_TOLD = 2000;

const refused = (problem: string): Refusal =>
  new Refusal(
    "edit_refused",
    `A person tried to edit this call, and it did not run in either form. ${problem}`,
  );

const versionOf = ({ changes, edit }: RecordedRequest): string | undefined =>
  changes || edit ? `${hashOfEdit(changes)} ${hashOfEdit(edit)}` : undefined;

/** Whether the store holds edits that the call's arguments do not have yet. */
export const lacksEdits = (call: Call, request: RecordedRequest): boolean =>
  versionOf(request) !== call.edit?.version;

/** The members of `edited` that `shown` lacks, or has with another value. */
export function differences(shown: JsonObject, edited: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(edited).filter(
      ([name, value]) => !Object.hasOwn(shown, name) || canonicalJson(shown[name]) !== canonicalJson(value),
    ),
  );
}

function applied(args: JsonObject, { set, unset = [] }: Changes): JsonObject {
  return { ...Object.fromEntries(Object.entries(args).filter(([name]) => !unset.includes(name))), ...set };
}

/** As in LangChain, a resume's edit gives all of the arguments. Undefined when it changes none. */
export function changesIn(
  call: Call,
  { intent, editable }: RecordedRequest,
  { key, tool, args }: Extract<Objection, { kind: "edit" }>,
): Changes | undefined {
  if (tool !== undefined && tool !== call.tool) throw refused("An edit cannot change the tool.");
  if (!isPlainObject(args)) throw refused("The edit has no arguments.");
  const edited = snapshot(coerce(args, call.schema()), call.rule.maxInputBytes).json;
  refuseKnownValues(call.seal.vault, edited);
  // The client may repeat an argument as the request shows it or, if it is fixed, as the model wrote it.
  const unlikeModels = differences(call.input.json, edited);
  const set = Object.fromEntries(
    Object.entries(differences(intent.args, edited)).filter(
      ([name]) => editable?.includes(name) || Object.hasOwn(unlikeModels, name),
    ),
  );
  const unset = Object.keys(call.input.json).filter(
    (name) => Object.hasOwn(intent.args, name) && !Object.hasOwn(edited, name),
  );
  const names = namesIn({ set, unset });
  const problem = editProblem(names, editable);
  if (problem) throw refused(problem);
  if (names.length === 0) return undefined;
  const whole = restoredArgs(call, set) ?? set;
  return { set: storedArgs(call, snapshot(whole, call.rule.maxInputBytes)).json, unset, resumed: key };
}

function noteOn({ secrets }: Call, { set, unset = [] }: Changes): string {
  const changed = [
    ...Object.entries(secrets.redactor.deep(set) as JsonObject).map(
      ([name, value]) => `${name} is now ${printable(JSON.stringify(value), MAX_VALUE_TOLD)}`,
    ),
    ...unset.map((name) => `${name} is left out`),
  ];
  return `A person edited this call: ${changed.join("; ")}. What follows is about the edited call. Yours did not run.`;
}

async function checkEdited(original: Call, request: RecordedRequest): Promise<CheckedCall> {
  const { rule, seal, parseEdited } = original;
  const problem =
    request.status === "edited" && request.edit && editProblem(namesIn(request.edit), rule.editable);
  if (problem) throw refused(problem);
  let call = original;
  let total: Changes = { set: {} };
  for (const step of [request.changes, request.edit]) {
    if (!step) continue;
    const set = restoredArgs(call, step.set);
    if (!set) throw refused("It holds a hidden value that is not this call's.");
    const unset = [...new Set([...(total.unset ?? []), ...(step.unset ?? [])])].filter(
      (name) => !Object.hasOwn(set, name),
    );
    total = { set: applied(total.set, { ...step, set }), unset, resumed: step.resumed ?? total.resumed };
    call = { ...original, input: snapshot(applied(original.input.json, total), rule.maxInputBytes) };
  }
  if (!parseEdited) throw refused("This tool takes no edit.");
  original.progress.editNote = noteOn(original, total);
  const schema = original.schema();
  checkNames(seal.vault, schema, call.input.json);
  const given = coerce(structuredClone(call.input.json), schema);
  const stored = { ...total, set: storedArgs(original, snapshot(total.set, Number.POSITIVE_INFINITY)).json };
  return {
    ...call,
    given,
    args: checkParsed(rule, schema, given, await parseEdited(given)),
    secrets: new CallSecrets(seal.vault, call),
    edit: { version: versionOf(request) as string, stored },
  };
}

/** The model's call with the request's edits in place, checked as the model's was. */
export async function withEdits(original: CheckedCall, request: RecordedRequest): Promise<CheckedCall> {
  if (versionOf(request) === undefined) return original;
  const authority = await original.seal.authority();
  return checkEdited({ ...original, authority }, request).catch(async (error: unknown) => {
    if (error instanceof Refusal) await authority.reject(request.id, "policy");
    throw error;
  });
}

/** The model would otherwise report its own arguments as what happened. */
export function toldOfEdit({ progress: { editNote } }: Arrival, outcome: Outcome): Outcome {
  if (!editNote || outcome.kind === "rethrow") return outcome;
  if (outcome.kind === "refusal") {
    const { code, message } = outcome.refusal;
    return { ...outcome, refusal: new Refusal(code, `${editNote} ${message}`) };
  }
  let pieces = 0;
  const output = outcome.output.mapText((text) => (pieces++ ? text : `${editNote}\n\n${text}`));
  return { ...outcome, output: pieces > 0 ? output : output.withTextBlock(editNote) };
}
