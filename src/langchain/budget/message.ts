// What a budget reads from a model's message, and notes on it.

import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { LRUCache } from "lru-cache";
import { processWide } from "../../builds.js";
import type { Usage } from "../../gate/budget/prices.js";
import { describeShortfall } from "../../gate/budget/report.js";
import type { Shortfall } from "../../service/ledger/budgets.js";
import { modelNameIn, setFields } from "../internals.js";
import { listenToModels, ReplyNotes } from "../model/model-runs.js";

export function usageOf({ usage_metadata: usage }: AIMessage): Usage | undefined {
  if (!usage) return undefined;
  const { input_tokens: input, output_tokens: output } = usage;
  const cacheHit = usage.input_token_details?.cache_read ?? 0;
  // Some providers count reasoning in the total alone.
  const counts = {
    cacheHit,
    cacheMiss: input - cacheHit,
    output: Math.max(output, usage.total_tokens - input || 0),
  };
  const isSound =
    input > 0 && Object.values(counts).every((count) => Number.isSafeInteger(count) && count >= 0);
  return isSound ? counts : undefined;
}

/** In place, which suits any reducer. */
function note(message: AIMessage, metadata: object): void {
  setFields(message, { response_metadata: { ...message.response_metadata, ...metadata } });
}

/** Keeps a tool node that meets the message later, in any thread, from charging it again. */
export function noteCharged(message: AIMessage): void {
  note(message, { callseal_charged: true });
}

export function isCharged(message: AIMessage): boolean {
  return message.response_metadata?.callseal_charged === true;
}

export function noteStop(message: AIMessage, stop: Shortfall): void {
  note(message, { callseal: { code: "budget_exceeded", ...stop } });
}

/** Keeps the words of a reply that was cut off, and none of its calls. */
export function stopMessage(stop: Shortfall, cut: AIMessage | undefined): AIMessage {
  const message = new AIMessage({
    id: cut?.id,
    content: [cut?.text, `[budget_exceeded] ${describeShortfall(stop)}`].filter(Boolean).join("\n\n"),
    usage_metadata: cut?.usage_metadata,
  });
  noteCharged(message);
  noteStop(message, stop);
  return message;
}

/** Whether a finish reason says that the reply reached its output limit. */
export const meansOutOfRoom = (reason: unknown): boolean =>
  typeof reason === "string" && /^(?:length|max_(?:output_)?tokens)$/i.test(reason);

export function wasStopped(message: AIMessage): boolean {
  return Object(message.response_metadata?.callseal).code === "budget_exceeded";
}

const MAX_MODELS = 1000;

const givenNames = processWide("model-names", () => ({
  byReply: new ReplyNotes<string>(),
  /** For replies that another process got. */
  byReportedName: new LRUCache<string, string>({ max: MAX_MODELS }),
}));

function reportedName({ response_metadata }: BaseMessage): string | undefined {
  const { model_name, model } = Object(response_metadata);
  return [model_name, model].find((each) => typeof each === "string");
}

export function modelBehind(message: AIMessage): string | undefined {
  // Threads that an earlier release stored have the name on the reply.
  const stored: unknown = message.response_metadata?.callseal_model;
  if (typeof stored === "string") return stored;
  const reported = reportedName(message);
  return givenNames.byReply.get(message) ?? givenNames.byReportedName.get(reported ?? "") ?? reported;
}

/** Prices go by the name that a model was given. A streamed reply has none, and another may have a dated one. */
export function keepModelNames(): void {
  listenToModels("model-names", (metadata) => ({
    onReply({ message }) {
      const name = modelNameIn(metadata);
      if (!name) return;
      const reported = reportedName(message);
      givenNames.byReply.set(message, name);
      if (reported) givenNames.byReportedName.set(reported, name);
    },
  }));
}
