// deepagents saves a long result to a file, and shows the model its ends. So the gate lets more through than a model
// may read, and the model's copy is cut only where deepagents did not save it.
import { type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { textBudget } from "../content/bound.js";
import { ToolOutput } from "../langchain/tool/output.js";
import type { Rule } from "../policy/index.js";
import { DEFAULT_OUTPUT_BYTES } from "../policy/rule.js";
import { PATH_ARGUMENTS } from "./ready-policy.js";

const MAX_SAVED_BYTES = 16_000_000;

const raised = new WeakMap<Rule, Rule>();

/** A limit under the default is meant to cut, and the file tools' results are never saved. */
export function withRoomToSave(tool: string, rule: Rule): Rule {
  const limit = rule.maxOutputBytes;
  if (PATH_ARGUMENTS.has(tool) || limit < DEFAULT_OUTPUT_BYTES || limit >= MAX_SAVED_BYTES) return rule;
  if (!raised.has(rule)) raised.set(rule, { ...rule, maxOutputBytes: MAX_SAVED_BYTES });
  return raised.get(rule) as Rule;
}

function lengthOf({ content }: BaseMessage): number {
  if (typeof content === "string") return content.length;
  return content.reduce((sum, { text }) => sum + (typeof text === "string" ? text.length : 0), 0);
}

const cut = new WeakMap<BaseMessage, BaseMessage>();

/** `ruleOf` gives a tool's rule from before `withRoomToSave`. */
export function cutIfUnsaved(message: BaseMessage, ruleOf: (tool: string) => Rule | undefined): BaseMessage {
  if (!ToolMessage.isInstance(message) || lengthOf(message) <= DEFAULT_OUTPUT_BYTES) return message;
  const rule = ruleOf(message.name ?? "");
  // The gate has cut it already.
  if (rule && withRoomToSave(message.name ?? "", rule) === rule) return message;
  const budget = textBudget(rule?.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES);
  if (!cut.has(message)) cut.set(message, new ToolOutput(message).mapText(budget).content as BaseMessage);
  return cut.get(message) as BaseMessage;
}
