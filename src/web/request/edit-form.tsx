import type { VNode } from "preact";
import type { Json, JsonObject } from "../../verify/canonical.js";
import { Text } from "../ui/text.js";

/** What has been typed, by argument. A field that is as it began has no entry. */
export type Drafts = ReadonlyMap<string, string>;

const argument = (args: JsonObject, name: string): Json | undefined =>
  Object.hasOwn(args, name) ? args[name] : undefined;

/** A text area turns each line ending into a line feed. */
const asTyped = (value: Json | undefined): string =>
  typeof value === "string" ? value.replace(/\r\n?/g, "\n") : (JSON.stringify(value) ?? "");

function parse(name: string, typed: string, was: Json | undefined): Json {
  if (typeof was === "string") return typed;
  try {
    return typeof was === "number" && typed !== "" ? Number(typed) : JSON.parse(typed);
  } catch {
    throw new Error(`${name} must be ${typeof was === "number" ? "a number" : "JSON"}.`);
  }
}

/** The new values. Throws if one cannot be read. */
export function editedValues(args: JsonObject, drafts: Drafts): JsonObject {
  return Object.fromEntries(
    [...drafts].map(([name, typed]) => [name, parse(name, typed, argument(args, name))]),
  );
}

interface Props {
  args: JsonObject;
  editable: readonly string[];
  drafts: Drafts;
  onChange(drafts: Drafts): void;
}

export function EditForm({ args, editable, drafts, onChange }: Props): VNode {
  function field(name: string, index: number): VNode {
    const value = argument(args, name);
    const initial = asTyped(value);
    const control = {
      id: `edit-${index}`,
      defaultValue: initial,
      onInput({ currentTarget }: { currentTarget: { value: string } }): void {
        const next = new Map(drafts).set(name, currentTarget.value);
        if (currentTarget.value === initial) next.delete(name);
        onChange(next);
      },
    };
    return (
      <label key={name} for={control.id}>
        <Text value={name} />
        {typeof value !== "string" && typeof value !== "number" && " (JSON)"}
        {typeof value === "number" ? (
          <input type="number" step="any" {...control} />
        ) : (
          <textarea rows={2} {...control} />
        )}
      </label>
    );
  }
  return (
    <div class="answer-fields">
      <h2>You may change</h2>
      {editable.map(field)}
    </div>
  );
}
