import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { CallsealError, ReplyError } from "../../errors.js";
import { asOutOfRoom, withUsage } from "../../gate/budget/failures.js";
import { NO_USAGE, tokensOf } from "../../gate/budget/prices.js";
import { printable } from "../../visible.js";
import { backoffMs } from "../transport.js";
import { afterAttempts, joinedUsage, lostUsage, usageOf, type WireUsage } from "../usage.js";
import type { Send } from "./client.js";
import { DsmlFilter } from "./dsml.js";
import type { Plan } from "./plan.js";
import { violation, withoutFillerNulls } from "./strict.js";
import { type WireCall, type WireChunk, type WireDelta, wholeArguments } from "./wire.js";

const MAX_ATTEMPTS = 3;
const OVERLOADED = "insufficient_system_resource";
const BROKEN_OFF = ["", "aborted", OVERLOADED];
/** Well above the tokens that the request for another attempt adds to the prompt. */
const COMPLAINT_TOKENS = 500;

/** What every attempt at a prompt of `input` tokens can take, beyond the first prompt. */
export function allowanceFor(input: number, maxTokens: number): number {
  return MAX_ATTEMPTS * maxTokens + (MAX_ATTEMPTS - 1) * (input + COMPLAINT_TOKENS);
}

interface Reply {
  content: string;
  calls: WireCall[];
  leaked: boolean;
  /** It has no answer and no call, after reasoning or at the output limit. */
  isBlank: boolean;
  finish: string;
  /** It has any reasoning, text or call. */
  hasOutput: boolean;
  usage: WireUsage | undefined;
}

/** Passes text on as it comes. Calls are held until the reply is known to be whole. */
async function* read(
  chunks: AsyncIterable<WireChunk>,
  holdContent: boolean,
): AsyncGenerator<WireDelta, Reply> {
  const [text, thought] = [new DsmlFilter(), new DsmlFilter()];
  const calls = new Map<number, WireCall>();
  let [content, finish] = ["", ""];
  let usage: WireUsage | undefined;
  let hasThought = false;
  function* pass(reasoning: string, said: string): Generator<WireDelta> {
    content += said;
    hasThought ||= reasoning !== "";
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
  if (!BROKEN_OFF.includes(finish)) yield* pass(thought.end(), text.end());
  const leaked = text.found || (thought.found && !content && calls.size === 0);
  const isBlank = !leaked && !content.trim() && calls.size === 0 && (hasThought || finish === "length");
  const hasOutput = hasThought || content !== "" || calls.size > 0;
  return { content, calls: [...calls.values()], leaked, isBlank, finish, hasOutput, usage };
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

function faultOf({ leaked, isBlank, calls }: Reply, plan: Plan): string | undefined {
  if (leaked) return "it wrote tool-call markup as text, where a real tool call was needed";
  if (plan.mustCall.length > 0 && !calls.some((call) => plan.mustCall.includes(call.function.name))) {
    return `it has to call ${plan.mustCall.join(" or ")}`;
  }
  if (isBlank) return "it ended in its reasoning, with no answer and no tool call";
  return calls.map((call) => settle(call, plan)).find(Boolean);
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

/** Text that a reader has seen cannot be taken back, so a reply that broke off after some is final. */
function mayRepeat({ finish, hasOutput, content }: Reply, isShown: boolean): boolean {
  return finish === OVERLOADED ? !(isShown && content) : finish === "" && !hasOutput;
}

/**
 * One reply as a stream, asked for again while it is unusable. The last chunk has the calls, and every attempt's usage.
 * Unless it `isLive`, an attempt's text is held until the attempt ends.
 */
export async function* exchange(
  send: Send,
  plan: Plan,
  signal: AbortSignal | undefined,
  isLive: boolean,
): AsyncGenerator<WireChunk> {
  const usages: Reply["usage"][] = [];
  let { request, allowance, textOnly } = plan;
  let { messages } = request;
  let [attempts, breaks, lost] = [0, 0, 0];
  const sending = { signal, isLive, onLost: () => void lost++ };
  for (;;) {
    request = {
      ...request,
      ...(allowance < Infinity && { max_tokens: Math.min(allowance, request.max_tokens ?? allowance) }),
    };
    const held: WireChunk[] = [];
    const reading: AsyncIterator<WireDelta, Reply> = read(send(request, sending), plan.mustCall.length > 0);
    let step: IteratorResult<WireDelta, Reply>;
    try {
      for (step = await reading.next(); !step.done; step = await reading.next()) {
        const chunk = { choices: [{ delta: step.value }] };
        if (isLive) yield chunk;
        else held.push(chunk);
      }
    } catch (error) {
      // A tool's image stays in the history, so one that the API refuses would end the conversation for good.
      if (textOnly && error instanceof CallsealError && error.code === "invalid_request") {
        request = { ...request, messages: [...textOnly, ...request.messages.slice(messages.length)] };
        [messages, textOnly] = [textOnly, undefined];
        continue;
      }
      // The reason for an abort may be shared with other requests.
      throw signal?.aborted ? error : afterAttempts(error, usages);
    } finally {
      await reading.return?.();
    }
    const reply = step.value;
    attempts++;
    const used = [...Array.from({ length: lost }, () => lostUsage(reply.usage)), reply.usage];
    lost = 0;
    usages.push(...used);
    // A prompt token never costs more than an output token, so paying for the prompt again out of the allowance keeps a budget.
    if (allowance < Infinity)
      allowance -= reply.usage ? tokensOf(usageOf(joinedUsage(used))) + COMPLAINT_TOKENS : allowance;
    if (BROKEN_OFF.includes(reply.finish)) {
      const hasRoom = allowance >= 1 && attempts < MAX_ATTEMPTS && breaks < plan.retry.maxRetries;
      if (hasRoom && mayRepeat(reply, isLive && plan.mustCall.length === 0)) {
        await sleep(backoffMs(plan.retry.retryDelayMs, breaks++), undefined, { signal });
        continue;
      }
      const message = `DeepSeek's reply broke off (${reply.finish || "the stream ended early"}).`;
      throw afterAttempts(withUsage(new ReplyError("cut_off", message), NO_USAGE), usages);
    }
    yield* held;
    const fault = faultOf(reply, plan)?.slice(0, 300);
    if (reply.isBlank && allowance < 1) {
      const message = "DeepSeek used all of maxTokens before it gave an answer.";
      throw asOutOfRoom(
        afterAttempts(withUsage(new CallsealError("invalid_request", message), NO_USAGE), usages),
      );
    }
    if (!fault || allowance < 1) {
      const last = fault
        ? { delta: {}, finish_reason: "length" }
        : { delta: remainder(reply, plan), finish_reason: reply.finish };
      return yield { choices: [last], usage: joinedUsage(usages) };
    }
    if (attempts === MAX_ATTEMPTS) {
      const message = `DeepSeek gave no usable reply in ${MAX_ATTEMPTS} attempts: ${printable(fault)}`;
      const kind = reply.isBlank ? "empty_reply" : "invalid_response";
      const error = new ReplyError(kind, message, { finishReason: reply.finish });
      throw afterAttempts(withUsage(error, NO_USAGE), usages);
    }
    request = {
      ...request,
      messages: [
        ...messages,
        { role: "user", content: `Your reply was discarded and nothing ran: ${fault}. Reply again.` },
      ],
    };
  }
}
