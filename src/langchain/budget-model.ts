// A chat model's name and output limit. Each provider has its own field for the limit, and few take it as a call option.
import { CallsealError } from "../errors.js";

type Model = Record<string, unknown>;

const LIMIT_FIELDS = ["maxTokens", "maxOutputTokens", "numPredict", "maxCompletionTokens"];
const CALL_OPTIONS = [...LIMIT_FIELDS, "max_tokens"];
/** For a model whose own limit is not known. A provider refuses a limit above its own. */
const USUAL_LIMIT = 8192;
/** Its thinking counts as output. */
const DEEPSEEK_LIMIT = 65_536;

const innermost = (model: Model): Model => (model.bound ? innermost(model.bound as Model) : model);

/** A model given by name is built on demand. */
export async function builtModel(model: object): Promise<Model> {
  return Object(model)._getModelInstance?.() ?? model;
}

export function nameOf(model: Model): string {
  const { model: name, modelName, modelId } = innermost(model);
  return [name, modelName, modelId].find((each) => typeof each === "string") ?? "unnamed";
}

function limitField(model: Model): string {
  const field = LIMIT_FIELDS.find((name) => name in model);
  if (field) return field;
  throw new CallsealError(
    "invalid_option",
    `A budget of money or tokens has to cap the model's output, and this model has none of the fields ${LIMIT_FIELDS.join(", ")}. Use a chat model that has one, or limit only toolCalls and timeMs.`,
  );
}

export function outputLimitOf(given: Model, settings: Model = {}): number {
  const model = innermost(given);
  const known = [
    ...CALL_OPTIONS.map((name) => settings[name]),
    model[limitField(model)],
    Object(model.profile).maxOutputTokens,
  ]
    .map(Number)
    .find((limit) => limit >= 1);
  return Math.floor(known ?? (nameOf(model).startsWith("deepseek") ? DEEPSEEK_LIMIT : USUAL_LIMIT));
}

function copyWith(original: object, changes: Model): Model {
  return Object.assign(Object.create(Object.getPrototypeOf(original)), original, changes);
}

/** A copy, because parallel requests share the model. */
function withOutputLimit(model: Model, limit: number): Model {
  if (model.bound) return copyWith(model, { bound: withOutputLimit(model.bound as Model, limit) });
  const changes: Model = { [limitField(model)]: limit };
  // ChatOpenAI builds itself anew from `fields`, and sends through one of two inner models.
  if (model.fields) changes.fields = { ...model.fields, maxCompletionTokens: undefined, ...changes };
  for (const part of ["completions", "responses"]) {
    if (model[part]) changes[part] = withOutputLimit(model[part] as Model, limit);
  }
  return copyWith(model, changes);
}

function callOptionsOf(model: Model): string[] {
  // `deepseekModel` keeps its key in private fields, so it cannot be copied. ChatDeepSeek has `modelKwargs`.
  if (Object(model)._llmType?.() === "deepseek" && !("modelKwargs" in model)) return ["maxTokens"];
  return CALL_OPTIONS.filter((name) => Object(model).callKeys?.includes(name));
}

/** What to change in a request so that its reply has at most `limit` tokens. */
export function capped(model: Model, settings: Model | undefined, limit: number): Model {
  const declared = callOptionsOf(innermost(model));
  const names = [...declared, ...CALL_OPTIONS.filter((name) => settings?.[name] !== undefined)];
  return {
    model: declared.length > 0 ? model : withOutputLimit(model, limit),
    modelSettings: { ...settings, ...Object.fromEntries(names.map((name) => [name, limit])) },
  };
}
