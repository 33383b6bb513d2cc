import { type BaseMessage, type SystemMessage, ToolMessage } from "@langchain/core/messages";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { z } from "zod";
import { checkOptions, wholeNumber } from "../../check-options.js";
import { isLongResult, isStep, planCuts } from "./compress-plan.js";

const NAME = "callseal-stable-prefix";
// Fixed words only. A summary could pass on a planted instruction, and an excerpt could end inside a secret.
const RESULT_LEFT_OUT = "[left_out] This call returned a long result, which is left out to save room.";
const STEPS_LEFT_OUT =
  "Your oldest steps are left out of this conversation to save room. They did happen: " +
  "check before you repeat anything that has an effect.";

export interface StablePrefixOptions {
  /** The estimated size of the history at which it is cut to half. Default: 400,000. */
  maxTokens?: number;
}

function shorten(message: BaseMessage): BaseMessage {
  if (!isLongResult(message)) return message;
  return new ToolMessage({ ...(message as ToolMessage), content: RESULT_LEFT_OUT });
}

function withNote(system: SystemMessage): SystemMessage {
  return system.concat(system.text ? `\n\n${STEPS_LEFT_OUT}` : STEPS_LEFT_OUT);
}

function nameOf(tool: object): string {
  const { name, function: inner } = tool as { name?: string; function?: { name?: string } };
  return name ?? inner?.name ?? "";
}

const OPTIONS = z.strictObject({ maxTokens: wholeNumber(1000).default(400_000) });

/** By code unit, since a locale's order differs between machines. */
const byName = (a: object, b: object): number =>
  Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b));

/**
 * Makes each request extend the last: tools go in order of name, and a long history is cut rarely, in large
 * steps. Only the model's copy changes.
 *
 * ```ts
 * createSecuredAgent({ model, tools, policy, middleware: [stablePrefix({ maxTokens: 100_000 })] });
 * ```
 */
export function stablePrefix(options: StablePrefixOptions = {}): AgentMiddleware {
  const { maxTokens } = checkOptions("stablePrefix", OPTIONS, options);
  return createMiddleware({
    name: NAME,
    wrapModelCall: (request, handler) => {
      const { shortenBefore, dropBefore } = planCuts(request.messages, maxTokens);
      const messages = request.messages.flatMap((message, index) => {
        if (index < dropBefore && isStep(message)) return [];
        return index < shortenBefore ? shorten(message) : message;
      });
      const systemMessage = dropBefore > 0 ? withNote(request.systemMessage) : request.systemMessage;
      return handler({ ...request, messages, systemMessage, tools: request.tools.toSorted(byName) });
    },
  });
}

/** Adds `stablePrefix` last, unless the list has one. */
export function withStablePrefix<Given extends { name: string }>(
  middleware: readonly Given[],
): readonly (Given | AgentMiddleware)[] {
  return middleware.some(({ name }) => name === NAME) ? middleware : [...middleware, stablePrefix()];
}
