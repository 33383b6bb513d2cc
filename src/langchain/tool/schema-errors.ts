// What the model is told when its arguments do not fit a tool's schema.
import { Validator } from "@langchain/core/utils/json_schema";
import { textBudget } from "../../content/bound.js";
import { Refusal } from "../../gate/refusal.js";

const MAX_BYTES = 4000;
/** How zod's messages name a field. */
const AT = "\n  → at ";
/** An error of these keywords says only that there is another one further in. */
const OUTER =
  /^(?:\$ref|\$dynamicRef|\$recursiveRef|allOf|if|(?:additional|unevaluated|prefix|pattern)?(?:properties|items))$/i;

function fieldAt(pointer: string): string {
  const steps = pointer.split("/").slice(1).map(decodeURIComponent);
  const path = steps.map((step) => (/^\d+$/.test(step) ? `[${step}]` : `.${step}`)).join("");
  return path.replace(/^\./, "").replaceAll("~1", "/").replaceAll("~0", "~");
}

/** Each way in which `args` break a JSON Schema, with its field. */
export function problemsWith(args: unknown, schema: object): string[] {
  const { errors } = new Validator(schema, undefined, false).validate(args);
  const inner = errors.filter(({ keyword }) => !OUTER.test(keyword));
  // The validator also calls a property with a wrong value an additional one, which would mislead.
  const wrong = inner.filter(({ keyword }) => keyword !== "false");
  const problems = (wrong.length > 0 ? wrong : inner).map(({ keyword, error, instanceLocation }) => {
    const field = fieldAt(instanceLocation);
    return `✖ ${keyword === "false" ? "No value is allowed here." : error}${field && AT + field}`;
  });
  return [...new Set(problems)];
}

export function invalidArguments(lines: string[]): Refusal {
  return new Refusal("invalid_arguments", textBudget(MAX_BYTES)(lines.join("\n")));
}

/** LangChain's `message` names no field for a JSON Schema, nor for a union in zod. */
export function schemaRefusal(message: string, args: unknown, schema: object): Refusal {
  try {
    return invalidArguments(message.includes(AT) ? [message] : [message, ...problemsWith(args, schema)]);
  } catch {
    // The validator cannot read every pattern that zod writes.
    return invalidArguments([message]);
  }
}
