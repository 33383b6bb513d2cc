import type { Json, JsonObject } from "../../verify/canonical.js";
import { el } from "../dom.js";
import { visibleText } from "../text.js";

/** A field for one argument, and a way to read it. That gives undefined while the field is as it began. */
function field(name: string, value: Json | undefined): [HTMLElement, () => Json | undefined] {
  const isText = typeof value === "string";
  const input =
    typeof value === "number" ? el("input", { type: "number", step: "any" }) : el("textarea", { rows: "2" });
  input.value = isText ? value : (JSON.stringify(value) ?? "");
  // The browser may have changed its line endings.
  const initial = input.value;
  function read(): Json | undefined {
    if (input.value === initial) return undefined;
    if (isText) return input.value;
    try {
      return typeof value === "number" && input.value !== "" ? Number(input.value) : JSON.parse(input.value);
    } catch {
      throw new Error(`${name} must be ${typeof value === "number" ? "a number" : "JSON"}.`);
    }
  }
  const form = isText || typeof value === "number" ? false : " (JSON)";
  return [el("label", {}, el("span", {}, visibleText(name), form), input), read];
}

/** Fields for the `editable` arguments. `changed` gives the new values, and throws if one cannot be read. */
export function editForm(
  args: JsonObject,
  editable: readonly string[],
): { form: HTMLElement; changed(): JsonObject } {
  const fields = editable.map(
    (name) => [name, ...field(name, Object.hasOwn(args, name) ? args[name] : undefined)] as const,
  );
  return {
    form: el(
      "div",
      { class: "answer-fields" },
      el("h2", {}, "You may change"),
      ...fields.map(([, label]) => label),
    ),
    changed: () =>
      Object.fromEntries(
        fields.flatMap(([name, , read]) => {
          const value = read();
          return value === undefined ? [] : [[name, value]];
        }),
      ),
  };
}
