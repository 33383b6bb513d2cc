import type { BaseChatModelCallOptions, BindToolsInput } from "@langchain/core/language_models/chat_models";
import type { BaseMessage } from "@langchain/core/messages";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { checkOptions } from "../../check-options.js";
import { CallsealError } from "../../errors.js";
import { TRANSPORT_OPTIONS } from "../transport.js";
import { takesImages } from "./images.js";
import { CALL_USER, type DeepseekModelOptions } from "./options.js";
import { type Schema, strictSchema } from "./strict.js";
import { type Route, routeThinking } from "./thinking.js";
import { type WireMessage, type WireRequest, type WireTool, wireMessages } from "./wire.js";

export interface DeepseekCallOptions extends BaseChatModelCallOptions {
  tools?: BindToolsInput[];
  /** The names of the tools that can do harm, for `thinking: "auto"`. */
  riskyTools?: string[];
  /** Bounds the reply, together with the cost of asking for it again. */
  maxTokens?: number;
  max_tokens?: number;
  userId?: string | false;
  user_id?: string;
  /** Set by the gate, and sent when no `userId` is given. */
  hashedUser?: string;
  temperature?: number;
  response_format?: { type: string; json_schema?: { schema: object; description?: string } };
}

/** A request, and what its reply has to satisfy. */
export interface Plan {
  request: WireRequest;
  route: Route;
  /** The tools of which the reply must call one. Empty when it need not. */
  mustCall: string[];
  /** The tool whose arguments are the reply's content. */
  answerTool: string | undefined;
  /** In strict mode, each tool's schema as it was before conversion. */
  schemas: Map<string, Schema>;
  /** The caller's name for each tool that goes by another on the wire. */
  ownNames: Map<string, string>;
  allowance: number;
  /** The messages without tools' images, if they hold any. */
  textOnly: WireMessage[] | undefined;
  retry: { maxRetries: number; retryDelayMs: number };
}

const ANSWER_TOOL = "final_answer";

export function wireTool(tool: BindToolsInput): WireTool {
  const converted = convertToOpenAITool(tool as never);
  if (converted.function) return converted as WireTool;
  throw new CallsealError(
    "invalid_option",
    `deepseekModel takes only function tools, and not "${converted.type}".`,
  );
}

function strictTool({ function: { name, description, parameters } }: WireTool): WireTool {
  const closed = { ...parameters, type: "object", additionalProperties: false };
  return {
    type: "function",
    function: { name, description, parameters: strictSchema(closed, name), strict: true },
  };
}

/** An agent numbers its answer tool anew for each request, which would change the start of the prompt. */
function steadilyNamed(tool: WireTool, call: DeepseekCallOptions, ownNames: Map<string, string>): WireTool {
  if (call.tool_choice !== "any" || !/^extract-\d+$/.test(tool.function.name)) return tool;
  const name = `${ANSWER_TOOL}_${ownNames.size + 1}`;
  ownNames.set(name, tool.function.name);
  return { ...tool, function: { ...tool.function, name } };
}

function demanded(choice: DeepseekCallOptions["tool_choice"], names: string[]): string[] {
  if (choice === "any" || choice === "required") return names;
  if (!choice || choice === "auto" || choice === "none") return [];
  return [typeof choice === "string" ? choice : choice.function.name];
}

export function planRequest(
  settings: DeepseekModelOptions & { model: string },
  messages: BaseMessage[],
  call: DeepseekCallOptions,
): Plan {
  const ownNames = new Map<string, string>();
  const tools = (call.tools ?? []).map((tool) => steadilyNamed(wireTool(tool), call, ownNames));
  const offered = tools.map(({ function: { name } }) => ({
    name,
    risky: call.riskyTools?.includes(name) ?? false,
  }));
  const route = routeThinking(settings, messages, offered);
  const format = call.response_format?.json_schema;
  if (format) {
    const description = format.description ?? "Gives the final answer.";
    tools.push({
      type: "function",
      function: {
        name: ANSWER_TOOL,
        description,
        parameters: toJsonSchema(format.schema as never) as Schema,
      },
    });
  }
  const names = tools.map((tool) => tool.function.name);
  const mustCall = demanded(call.tool_choice ?? (format && "any"), names);
  // The API refuses to force a call while the model thinks.
  const forced = !route.enabled && mustCall.length > 0;
  const choice = mustCall.length > 1 ? "required" : { type: "function", function: { name: mustCall[0] } };
  const allowance = Math.min(call.maxTokens ?? Infinity, call.max_tokens ?? Infinity);
  const maxTokens = Math.min(allowance, settings.maxTokens ?? Infinity);
  const { userId } = checkOptions("deepseekModel", CALL_USER, {
    userId: call.userId ?? call.user_id ?? settings.userId ?? call.hashedUser,
  });
  const form = { thinking: route.enabled, model: settings.model };
  const sent = wireMessages(messages, { ...form, toolImages: takesImages(settings.model) });
  const textOnly =
    sent.length > messages.length ? wireMessages(messages, { ...form, toolImages: false }) : undefined;
  const request: WireRequest = {
    model: settings.model,
    messages: sent,
    user_id: userId,
    thinking: { type: route.enabled ? "enabled" : "disabled" },
    ...(route.enabled && { reasoning_effort: settings.effort ?? "high" }),
    ...(tools.length > 0 && { tools: settings.strict ? tools.map(strictTool) : tools }),
    ...(forced ? { tool_choice: choice } : call.tool_choice === "none" && { tool_choice: "none" }),
    ...(maxTokens < Infinity && { max_tokens: maxTokens }),
    response_format: format ? undefined : call.response_format,
    temperature: call.temperature ?? settings.temperature,
    stop: call.stop,
  };
  const schemas = new Map(
    settings.strict ? tools.map(({ function: { name, parameters } }) => [name, parameters]) : [],
  );
  const retry = TRANSPORT_OPTIONS.parse(settings);
  return {
    request,
    route,
    mustCall,
    answerTool: format && ANSWER_TOOL,
    schemas,
    ownNames,
    allowance,
    textOnly,
    retry,
  };
}
