// A hand-built graph calls its own model, so its tool node charges the replies that it finds in the state.
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import { sha256 } from "#crypto";
import { CallsealError } from "../../errors.js";
import type { Meter } from "../../gate/budget/meter.js";
import { NO_USAGE, type Usage } from "../../gate/budget/prices.js";
import { describeShortfall } from "../../gate/budget/report.js";
import { chargePast, type PastRequest } from "../../gate/budget/unreserved.js";
import { type Step, spenderOf } from "../step.js";
import { maxPromptTokens, sentParts } from "./input.js";
import {
  isCharged,
  keepModelNames,
  modelBehind,
  noteCharged,
  noteStop,
  usageOf,
  wasStopped,
} from "./message.js";

const isReply = (message: BaseMessage): message is AIMessage => message.type === "ai";

function boundOf(model: string, messages: readonly BaseMessage[], at: number): Usage {
  const output = Buffer.byteLength(JSON.stringify(sentParts(messages[at] as BaseMessage)));
  return { ...NO_USAGE, cacheMiss: maxPromptTokens(model, messages.slice(0, at)), output };
}

/** Where the present run's messages start. After its first step, whatever is new in the state is its own. */
function startOfRun({ run, messages }: Step): number {
  if (run.hasReachedTools) return 0;
  run.hasReachedTools = true;
  return messages.findLastIndex(({ type }) => type === "human");
}

function unchargedIn(
  messages: readonly BaseMessage[],
  start: number,
  asking: AIMessage,
  isLimited: boolean,
): Map<AIMessage, PastRequest> {
  const found = new Map<AIMessage, PastRequest>();
  for (const [at, message] of messages.entries()) {
    if (!isReply(message) || isCharged(message)) continue;
    const reported = usageOf(message);
    if (!reported && !(isLimited && message === asking)) continue;
    const model = modelBehind(message) ?? modelBehind(asking) ?? "unnamed";
    const usage = reported ?? boundOf(model, messages, at);
    const id = sha256(JSON.stringify([message.id ?? at, reported, message.tool_calls?.map(({ id }) => id)]));
    found.set(message, {
      id,
      model,
      usage,
      isBound: !reported,
      fromEarlierRun: at < start,
    });
  }
  return found;
}

function ignoresStop(messages: readonly BaseMessage[], asking: AIMessage): boolean {
  const before = messages.slice(0, messages.lastIndexOf(asking));
  const previous = before.findLast(isReply);
  return before.at(-1)?.type === "tool" && previous !== undefined && wasStopped(previous);
}

/** Past a budget, the calls of `asking` are refused. A model that then asks for more would spend without end. */
async function chargeReplies(meter: Meter, step: Step): Promise<void> {
  const { messages } = step;
  const asking = messages.findLast(isReply);
  if (!asking) return;
  const accounts = meter.accounts(spenderOf(step));
  const isLimited = accounts.some((account) => account.meter.limitsUsage);
  const uncharged = unchargedIn(messages, startOfRun(step), asking, isLimited);
  const stop = await chargePast(accounts, [...uncharged.values()]);
  for (const message of uncharged.keys()) noteCharged(message);
  if (!stop) return;
  noteStop(asking, stop);
  if (!ignoresStop(messages, asking)) return;
  throw new CallsealError(
    "budget_exceeded",
    `${describeShortfall(stop)} The model was told so and called a tool again, so the run ends here.`,
  );
}

export function replyCharger(meter: Meter): (step: Step) => Promise<void> {
  keepModelNames();
  return (step) => chargeReplies(meter, step);
}
