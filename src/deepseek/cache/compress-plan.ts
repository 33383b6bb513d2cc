// Where a long history is cut. The plan depends on the history alone, so every process makes the same one.
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import { estimateTokens } from "./parts.js";

/** A result this short stays: it is often a receipt, and leaving it out would save nothing. */
const SHORT_RESULT_TOKENS = 100;

export interface Cuts {
  /** Long results before this index are left out. */
  shortenBefore: number;
  /** The model's turns and their results before this index are left out together. */
  dropBefore: number;
}

/** One turn of the model with its results: where it starts, and its tokens before and after shortening. */
interface Step {
  start: number;
  whole: number;
  shortened: number;
}

function tokensOf(message: BaseMessage): number {
  const { content, additional_kwargs, tool_calls = [] } = message as AIMessage;
  const texts =
    typeof content === "string" ? [content] : content.map((block) => block.text ?? block.reasoning ?? "");
  const calls = tool_calls.map(({ name, args }) => name + JSON.stringify(args));
  return estimateTokens([...texts, ...calls, additional_kwargs.reasoning_content ?? ""].join(""));
}

export const isStep = ({ type }: BaseMessage): boolean => type === "ai" || type === "tool";

export const isLongResult = (message: BaseMessage): boolean =>
  message.type === "tool" && tokensOf(message) > SHORT_RESULT_TOKENS;

/** Replays the history one request at a time. Each time it passes `maxTokens`, it is cut to half of that. */
export function planCuts(messages: readonly BaseMessage[], maxTokens: number): Cuts {
  const half = maxTokens / 2;
  const steps: Step[] = [];
  let shortened = 0;
  let dropped = 0;
  let userTokens = 0;
  let stepTokens = 0;

  const cutIfLong = (): void => {
    // The user's words all stay. Steps still get half, or a long prompt would force a cut at every request.
    if (stepTokens <= Math.max(maxTokens - userTokens, half)) return;
    const goal = Math.max(half - userTokens, half / 4);
    while (stepTokens > goal && shortened < steps.length - 1) {
      const step = steps[shortened++] as Step;
      stepTokens -= step.whole - step.shortened;
    }
    while (stepTokens > goal && dropped < shortened) stepTokens -= (steps[dropped++] as Step).shortened;
  };

  for (const [index, message] of messages.entries()) {
    if (message.type === "ai") {
      cutIfLong();
      steps.push({ start: index, whole: 0, shortened: 0 });
    }
    const tokens = tokensOf(message);
    const step = steps.at(-1);
    if (step && isStep(message)) {
      stepTokens += tokens;
      step.whole += tokens;
      step.shortened += message.type === "tool" ? Math.min(tokens, SHORT_RESULT_TOKENS) : tokens;
    } else {
      userTokens += tokens;
    }
  }
  cutIfLong();
  const startOf = (count: number): number => (count === 0 ? 0 : (steps[count] as Step).start);
  return { shortenBefore: startOf(shortened), dropBefore: startOf(dropped) };
}
