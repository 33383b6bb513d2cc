// A chat model's name, and the bounds on its output. Each client takes the limit in its own way, so this asks the
// client what it would send, before a change and after.
import { CallsealError } from "../../errors.js";
import type { ChatRequest, Fields } from "../model/model-hooks.js";

export interface OutputLimits {
  /** The lowest limit that the provider accepts. */
  least: number;
  most: number;
  /** The request keeps to `most` as it is. */
  isBounded: boolean;
}

const LIMIT_FIELDS = ["maxTokens", "maxOutputTokens", "numPredict", "maxCompletionTokens"];
const WIRE_NAMES = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
const CALL_OPTIONS = [...LIMIT_FIELDS, "max_tokens"];
/** Fields that a client copies into its request, over its own. */
const PASSED_THROUGH = ["modelKwargs", "invocationKwargs"];
/** OpenAI's Responses API refuses less. */
const LEAST_FOR_RESPONSES = 16;

/** For a model whose own limit is not known, by `client:name`. A provider refuses a limit above its own. */
const ASSUMED_LIMITS: [RegExp, number][] = [
  // Ollama takes any limit.
  [/^ollama:/, 131_072],
  [/bedrock.*:.*claude-3-5(?!-sonnet-20240620)/, 8192],
  [/bedrock.*:.*claude-(?:3-7|sonnet-|haiku-|opus-4-[5-9]\b)/, 64_000],
  [/bedrock.*:.*claude-opus-/, 32_000],
  [/bedrock.*:.*(?:llama|titan|cohere)/, 2048],
  [/bedrock.*:.*amazon\.nova-/, 10_000],
  [/bedrock.*:.*deepseek/, 8192],
  [/bedrock/, 4096],
  // Its thinking counts as output.
  [/:deepseek/, 65_536],
];
const USUAL_LIMIT = 8192;

const innermost = (model: Fields): Fields => (model.bound ? innermost(model.bound as Fields) : model);
const limitsAmong = (values: unknown[]): number[] => values.map(Number).filter((limit) => limit >= 1);

export function nameOf(model: Fields): string {
  const { model: name, modelName, modelId } = innermost(model);
  return [name, modelName, modelId].find((each) => typeof each === "string") ?? "unnamed";
}

/** What the client says that it would send. Not every one says. */
function paramsOf({ model, options }: ChatRequest): ReturnType<typeof Object> {
  try {
    return Object(Object(model).invocationParams(options));
  } catch {
    // The request itself fails in the same way, and is the one to tell.
    return {};
  }
}

function limitIn(params: ReturnType<typeof paramsOf>): number | undefined {
  const limits = limitsAmong([
    ...WIRE_NAMES.map((name) => params[name]),
    params.generationConfig?.maxOutputTokens,
    params.inferenceConfig?.maxTokens,
    params.options?.num_predict,
  ]);
  return limits.length > 0 ? Math.max(...limits) : undefined;
}

function leastFor(params: ReturnType<typeof paramsOf>): number {
  const { thinking, reasoning_config } = params.additionalModelRequestFields ?? params;
  // Claude's limit must be above its thinking budget.
  const [budget] = limitsAmong([thinking?.budget_tokens, reasoning_config?.budget_tokens]);
  if (budget) return budget + 1;
  return "max_output_tokens" in params ? LEAST_FOR_RESPONSES : 1;
}

/** A model that asks again by itself takes one allowance for all of its attempts, as a call option. */
const asksAgain = (model: Fields): boolean => typeof model.tokensWithRetries === "function";

export function outputLimitsOf(request: ChatRequest, input: number): OutputLimits {
  const { model, options } = request;
  const params = paramsOf(request);
  const [sent, least] = [limitIn(params), leastFor(params)];
  if (sent) return { least: Math.min(least, sent), most: Math.floor(sent), isBounded: true };
  const says = Object.keys(params).length > 0;
  const [given] = limitsAmong([
    ...(says ? [] : CALL_OPTIONS.map((name) => options[name])),
    asksAgain(model) && Object(model).tokensWithRetries(input),
    ...LIMIT_FIELDS.map((name) => model[name]),
  ]);
  const [own] = limitsAmong([Object(model.profile).maxOutputTokens]);
  const id = `${Object(model)._llmType()}:${nameOf(model)}`;
  const assumed = ASSUMED_LIMITS.find(([pattern]) => pattern.test(id))?.[1] ?? USUAL_LIMIT;
  const most = Math.floor(given ?? own ?? (assumed > least ? assumed : least + assumed));
  const limits = { least: Math.min(least, most), most, isBounded: most === own && !asksAgain(model) };
  // A model that cannot be capped is refused now, and not once the budget runs low.
  capped(request, { ...limits, isBounded: false }, most);
  return limits;
}

const replaced = (fields: Fields, names: string[], limit: number): Fields =>
  Object.fromEntries(names.filter((name) => fields[name] !== undefined).map((name) => [name, limit]));

/** A copy, because parallel requests share the model. */
function modelWith(model: Fields, limit: number, field: string | undefined): Fields {
  const changes: Fields = field ? { [field]: limit } : {};
  for (const name of PASSED_THROUGH) {
    const passed = model[name] as Fields | undefined;
    if (passed) changes[name] = { ...passed, ...replaced(passed, WIRE_NAMES, limit) };
  }
  // ChatOpenAI sends through one of two inner models.
  for (const part of ["completions", "responses"]) {
    if (model[part]) changes[part] = modelWith(model[part] as Fields, limit, field);
  }
  return Object.assign(Object.create(Object.getPrototypeOf(model)), model, changes);
}

/** The request, changed as little as it takes for its reply to have at most `limit` tokens. */
export function capped(request: ChatRequest, { most, isBounded }: OutputLimits, limit: number): ChatRequest {
  if (isBounded && limit >= most) return request;
  const { model } = request;
  const options = { ...request.options, ...replaced(request.options, CALL_OPTIONS, limit) };
  const field = LIMIT_FIELDS.find((name) => name in model);
  const declared = CALL_OPTIONS.find((name) => Object(model).callKeys?.includes(name));
  if (declared) return { ...request, options: { ...options, [declared]: limit } };
  const byField = { ...request, options, model: modelWith(model, limit, field) };
  const ways = [
    { ...request, options: { ...options, maxOutputTokens: limit } },
    { ...request, options, model: modelWith(model, limit, undefined) },
    byField,
  ];
  const proven = ways.find((way) => limitIn(paramsOf(way)) === limit);
  if (proven) return proven;
  if (field && (limitIn(paramsOf(byField)) ?? 0) <= limit) return byField;
  throw new CallsealError(
    "invalid_option",
    `A budget of money or tokens has to cap the model's output, and this model heeds none of the fields ${LIMIT_FIELDS.join(", ")}. Use a chat model that has one, or limit only toolCalls and timeMs.`,
  );
}
