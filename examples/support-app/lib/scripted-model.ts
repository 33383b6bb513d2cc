// A stand-in for a model, so that the app needs no key. It knows one request: "Refund $15 on order A-1001".
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage, type ToolMessage } from "@langchain/core/messages";
import type { Order } from "./storage";

const say = (content: string) => new AIMessage(content);
const call = (name: string, args: object) =>
  new AIMessage({ content: "", tool_calls: [{ id: randomUUID(), name, args }] });

/** A result comes wrapped in a note that marks it as data. */
const orderIn = ({ text }: BaseMessage): Order => JSON.parse(/\{"id".*\}/.exec(text)?.[0] ?? "null");
const reasonIn = ({ text }: BaseMessage) => text.replace(/^\[\w+\] (.*?The reason given: )?/, "");

function reply(messages: BaseMessage[]): AIMessage {
  const [asked, ...since] = messages.slice(messages.findLastIndex(({ type }) => type === "human"));
  const id = /\b[A-Z]-\d+/.exec(asked.text.toUpperCase())?.[0];
  if (!id) return say("I can help with refunds. Tell me the order's number and the amount.");

  const [lookUp, refund] = since.filter(({ type }) => type === "tool") as ToolMessage[];
  if (!lookUp) return call("get_order", { id });
  const before = orderIn(lookUp);
  if (!before) return say(`I cannot find order ${id} in your account.`);

  const amount = Number(/\$([\d,]+(\.\d+)?)/.exec(asked.text)?.[1].replaceAll(",", "") ?? before.refundable);
  if (!refund) return call("refund", { id, amount, card_id: before.payments[0].card_id });
  if (refund.status === "error") return say(`I could not refund that. ${reasonIn(refund)}`);
  const paid = Number((before.refundable - orderIn(refund).refundable).toFixed(2));
  return say(`I have refunded $${paid} on order ${id}. It will reach your card in a few days.`);
}

export class ScriptedModel extends BaseChatModel {
  _llmType() {
    return "scripted";
  }

  bindTools() {
    return this;
  }

  async _generate(messages: BaseMessage[], _options: unknown, run?: CallbackManagerForLLMRun) {
    const message = reply(messages);
    for (const word of message.text.match(/\S+\s*/g) ?? []) {
      await run?.handleLLMNewToken(word);
      await sleep(25);
    }
    return { generations: [{ text: message.text, message }] };
  }
}
