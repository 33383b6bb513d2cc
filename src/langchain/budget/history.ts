// A hand-built graph calls its own model, so its tool node charges the replies that it finds in the state.
import { randomUUID } from "node:crypto";
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { sha256 } from "#crypto";
import { CallsealError } from "../../errors.js";
import type { Meter } from "../../gate/budget/meter.js";
import { maxInputTokens, NO_USAGE, type Usage } from "../../gate/budget/prices.js";
import { describeShortfall } from "../../gate/budget/report.js";
import { chargePast, type PastRequest } from "../../gate/budget/unreserved.js";
import { threadOf } from "../thread.js";
import {
  isCharged,
  keepModelNames,
  modelBehind,
  noteCharged,
  noteStop,
  sentParts,
  usageOf,
  wasStopped,
} from "./message.js";

/** The invocations that have reached a tool node. */
const begun = new WeakSet<object>();

const isReply = (message: BaseMessage): message is AIMessage => message.type === "ai";

function boundOf(messages: readonly BaseMessage[], at: number): Usage {
  const parts = messages.slice(0, at + 1).map(sentParts);
  const output = Buffer.byteLength(JSON.stringify(parts.pop()));
  return { ...NO_USAGE, cacheMiss: maxInputTokens(parts), output };
}

/** Where the present run's messages start. After its first step, whatever is new in the state is its own. */
function startOfRun(invocation: object | undefined, messages: readonly BaseMessage[]): number {
  if (invocation && begun.has(invocation)) return 0;
  if (invocation) begun.add(invocation);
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
    const usage = reported ?? boundOf(messages, at);
    const id = sha256(JSON.stringify([message.id ?? at, reported, message.tool_calls?.map(({ id }) => id)]));
    found.set(message, {
      id,
      model: modelBehind(message) ?? modelBehind(asking) ?? "unnamed",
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
async function chargeReplies(
  meter: Meter,
  config: LangGraphRunnableConfig | undefined,
  messages: readonly BaseMessage[],
): Promise<void> {
  const asking = messages.findLast(isReply);
  if (!asking) return;
  const accounts = meter.accounts(threadOf(config, messages) ?? randomUUID());
  const isLimited = accounts.some((account) => account.meter.limitsUsage);
  const uncharged = unchargedIn(messages, startOfRun(config?.writer, messages), asking, isLimited);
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

export function replyCharger(
  meter: Meter,
): (config: LangGraphRunnableConfig | undefined, messages: readonly BaseMessage[]) => Promise<void> {
  keepModelNames();
  return (config, messages) => chargeReplies(meter, config, messages);
}
