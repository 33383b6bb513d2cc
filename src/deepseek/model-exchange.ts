import { isDeepStrictEqual } from "node:util";
import { printable } from "../content/visible.js";
import { CallsealError } from "../errors.js";
import { DsmlFilter } from "./dsml.js";
import type { Send } from "./model-client.js";
import type { Plan } from "./model-plan.js";
import {
  type WireCall,
  type WireChunk,
  type WireDelta,
  type WireUsage,
  wholeArguments,
} from "./model-wire.js";
import { violation, withoutFillerNulls } from "./strict.js";

const MAX_ATTEMPTS = 3;
/** Well above the tokens that the request for another attempt adds to the prompt. */
const COMPLAINT_TOKENS = 500;

interface Reply {
  content: string;
  calls: WireCall[];
  leaked: boolean;
  finish: string;
  usage: WireUsage;
}

/** Passes text on as it comes. Calls are held until the reply is known to be whole. */
async function* read(
  chunks: AsyncIterable<WireChunk>,
  holdContent: boolean,
): AsyncGenerator<WireDelta, Reply> {
  const [text, thought] = [new DsmlFilter(), new DsmlFilter()];
  const calls = new Map<number, WireCall>();
  let [content, finish] = ["", ""];
  let usage: WireUsage = { prompt_tokens: 0, completion_tokens: 0 };
  function* pass(reasoning: string, said: string): Generator<WireDelta> {
    content += said;
    if (reasoning) yield { reasoning_content: reasoning };
    if (said && !holdContent) yield { content: said };
  }
  for await (const chunk of chunks) {
    const { delta = {}, finish_reason } = chunk.choices[0] ?? {};
    usage = chunk.usage ?? usage;
    finish = finish_reason ?? finish;
    yield* pass(thought.push(delta.reasoning_content ?? ""), text.push(delta.content ?? ""));
    for (const { index, id = "", function: part } of delta.tool_calls ?? []) {
      const call = calls.get(index) ?? {
        id,
        type: "function",
        function: { name: part?.name ?? "", arguments: "" },
      };
      call.function.arguments += part?.arguments ?? "";
      calls.set(index, call);
    }
  }
  if (["", "aborted", "insufficient_system_resource"].includes(finish)) {
    throw new CallsealError(
      "service_unavailable",
      `DeepSeek's reply broke off (${finish || "the stream ended early"}).`,
    );
  }
  yield* pass(thought.end(), text.end());
  const leaked = text.found || (thought.found && !content && calls.size === 0);
  return { content, calls: [...calls.values()], leaked, finish, usage };
}

/** Undoes strict mode's nulls in `call`, and says what is wrong with it. Other malformed calls are for the gate to repair. */
function settle({ function: call }: WireCall, plan: Plan): string | undefined {
  const sent = wholeArguments(call.arguments);
  // LangChain reads a structured answer before any middleware can see that it was cut off.
  if (sent === undefined)
    return plan.mustCall.length > 0 ? "the arguments of a call were not whole, valid JSON" : undefined;
  const schema = plan.schemas.get(call.name);
  if (!schema) return undefined;
  const args = withoutFillerNulls(sent, schema);
  if (!isDeepStrictEqual(args, sent)) call.arguments = JSON.stringify(args);
  const broken = violation(args, schema);
  return broken && `the arguments of ${call.name} break its schema at ${broken}`;
}

function faultOf({ leaked, calls }: Reply, plan: Plan): string | undefined {
  if (leaked) return "it wrote tool-call markup as text, where a real tool call was needed";
  if (plan.mustCall.length > 0 && !calls.some((call) => plan.mustCall.includes(call.function.name))) {
    return `it has to call ${plan.mustCall.join(" or ")}`;
  }
  return calls.map((call) => settle(call, plan)).find(Boolean);
}

function totalUsage(usages: WireUsage[]): WireUsage & Record<string, unknown> {
  const sum = (count: (usage: WireUsage) => number | undefined): number =>
    usages.reduce((total, usage) => total + (count(usage) ?? 0), 0);
  const input = sum((usage) => usage.prompt_tokens);
  const output = sum((usage) => usage.completion_tokens);
  const hit = sum((usage) => usage.prompt_cache_hit_tokens ?? usage.prompt_tokens_details?.cached_tokens);
  return {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_cache_hit_tokens: hit,
    prompt_cache_miss_tokens: input - hit,
    prompt_tokens_details: { cached_tokens: hit },
    completion_tokens_details: {
      reasoning_tokens: sum((usage) => usage.completion_tokens_details?.reasoning_tokens),
    },
  };
}

/** What an accepted reply still has to say. */
function remainder({ calls, content }: Reply, { mustCall, answerTool, ownNames }: Plan): WireDelta {
  const answer = calls.find((call) => call.function.name === answerTool);
  const others = calls.filter((call) => call.function.name !== answerTool);
  for (const { function: call } of others) call.name = ownNames.get(call.name) ?? call.name;
  if (answer && others.length === 0) return { content: answer.function.arguments };
  return {
    content: mustCall.length > 0 ? content : "",
    ...(others.length > 0 && { tool_calls: others.map((call, index) => ({ ...call, index })) }),
  };
}

/** One reply as a stream, asked for again while it is unusable. The last chunk has the calls, and every attempt's usage. */
export async function* exchange(
  send: Send,
  plan: Plan,
  signal: AbortSignal | undefined,
): AsyncGenerator<WireChunk> {
  const usages: WireUsage[] = [];
  let { request, allowance } = plan;
  for (;;) {
    const reading: AsyncIterator<WireDelta, Reply> = read(send(request, signal), plan.mustCall.length > 0);
    let step = await reading.next();
    try {
      for (; !step.done; step = await reading.next()) yield { choices: [{ delta: step.value }] };
    } finally {
      await reading.return?.();
    }
    const reply = step.value;
    usages.push(reply.usage);
    const fault = faultOf(reply, plan)?.slice(0, 300);
    // A prompt token never costs more than an output token, so paying for the prompt again out of the allowance keeps a budget.
    allowance -= reply.usage.completion_tokens + reply.usage.prompt_tokens + COMPLAINT_TOKENS;
    if (!fault || allowance < 1) {
      const last = fault
        ? { delta: {}, finish_reason: "length" }
        : { delta: remainder(reply, plan), finish_reason: reply.finish };
      return yield { choices: [last], usage: totalUsage(usages) };
    }
    if (usages.length === MAX_ATTEMPTS) {
      throw new CallsealError(
        "invalid_request",
        `DeepSeek gave no usable reply in ${MAX_ATTEMPTS} attempts: ${printable(fault)}`,
      );
    }
    request = {
      ...request,
      ...(allowance < Infinity && { max_tokens: Math.min(allowance, request.max_tokens ?? allowance) }),
      messages: [
        ...plan.request.messages,
        { role: "user", content: `Your reply was discarded and nothing ran: ${fault}. Reply again.` },
      ],
    };
  }
}
