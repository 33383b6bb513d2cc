// A chat model's name, and the bounds on a request to it. Each provider has its own field for the output limit,
// and few take it as a call option.
import { type Runnable, RunnableBinding } from "@langchain/core/runnables";
import { CallsealError } from "../../errors.js";

type Model = Record<string, unknown>;

const LIMIT_FIELDS = ["maxTokens", "maxOutputTokens", "numPredict", "maxCompletionTokens"];
const CALL_OPTIONS = [...LIMIT_FIELDS, "max_tokens"];
/** For a model whose own limit is not known. A provider refuses a limit above its own. */
const USUAL_LIMIT = 8192;
/** Its thinking counts as output. */
const DEEPSEEK_LIMIT = 65_536;

const innermost = (model: Model): Model => (model.bound ? innermost(model.bound as Model) : model);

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

export function outputLimitOf(given: Model, input: number, settings: Model = {}): number {
  const model = innermost(given);
  const known = [
    ...CALL_OPTIONS.map((name) => settings[name]),
    // A model that asks again by itself says how much room that takes.
    Object(model).tokensWithRetries?.(input),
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

/** What to change in a request so that its reply has at most `limit` tokens. */
export function capped(model: Model, settings: Model | undefined, limit: number): Model {
  const declared = CALL_OPTIONS.filter((name) => Object(innermost(model)).callKeys?.includes(name));
  const names = [...declared, ...CALL_OPTIONS.filter((name) => settings?.[name] !== undefined)];
  return {
    model: declared.length > 0 ? model : withOutputLimit(model, limit),
    modelSettings: { ...settings, ...Object.fromEntries(names.map((name) => [name, limit])) },
  };
}

/** `model`, whose requests go through `wrap`, with tools bound or without. In all else it is the same. */
export function intercepted(model: Model, wrap: (bound: Runnable) => Runnable): Model {
  if (model.bound) return copyWith(model, { bound: intercepted(model.bound as Model, wrap) });
  return new Proxy(model, {
    get(_, key): unknown {
      const member: unknown = Reflect.get(model, key);
      if (typeof member !== "function" || key === "constructor") return member;
      if (key === "bindTools") return (...args: unknown[]) => wrap(member.apply(model, args));
      if (key === "invoke")
        return (...args: Parameters<Runnable["invoke"]>) => wrap(model as never).invoke(...args);
      return member.bind(model);
    },
  });
}

/** An agent would override a signal among the request's settings. */
export function abortable(model: Model, signal: AbortSignal): Model {
  return intercepted(model, (bound) => new RunnableBinding({ bound, config: { signal } }));
}
