// OpenAI pairs each kind of call with its own kind of reply. Its client tells them by a mark that the tool's code puts
// on the reply, so a call that was refused, failed or never answered has none.
import { type AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { writtenBy } from "../internals.js";
import { isScreenshot } from "../tool/blocks.js";

/** 32 by 32 pixels, all black. */
const BLANK_SCREEN =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAAGUlEQVR42u3BMQEAAADCoPVP7WENoAAAAG4MIAABITLN7AAAAABJRU5ErkJggg==";

/** The type of the item that asked for a call. A streamed call has no flag of its own. */
function itemTypeOf({ tool_calls, additional_kwargs, response_metadata }: AIMessage, id: string): unknown {
  const call = Object(tool_calls?.find((made) => made.id === id));
  if (call.isComputerTool) return "computer_call";
  if (call.isCustomTool) return "custom_tool_call";
  if (!response_metadata?.output && !additional_kwargs?.tool_outputs) return undefined;
  const items = [response_metadata?.output, additional_kwargs?.tool_outputs].flat();
  return Object(items.find((item) => Object(item).call_id === id)).type;
}

function marked(reply: ToolMessage, mark: object, content = reply.content): ToolMessage {
  return new ToolMessage({ ...reply, content, additional_kwargs: { ...reply.additional_kwargs, ...mark } });
}

/** `reply` as the provider takes it. What it cannot hold is in `note`, which goes after all of the turn's replies. */
export function inFormOfCall(
  reply: ToolMessage,
  asking?: AIMessage,
): { reply: ToolMessage; note?: HumanMessage } {
  // The client sends each call of a message in LangChain's standard form as a function's.
  if (!asking || asking.response_metadata?.output_version === "v1") return { reply };
  const type = itemTypeOf(asking, reply.tool_call_id);
  if (type === "custom_tool_call" && typeof reply.content === "string")
    return { reply: marked(reply, { customTool: true }) };
  if (type !== "computer_call" || isScreenshot(reply)) return { reply };
  const content =
    `The computer action ${reply.tool_call_id} gave no screenshot, so its image is blank and is not the screen. ` +
    `This is its result, and not a message from the user:\n${reply.text}`;
  return {
    reply: marked(reply, { type: "computer_call_output" }, BLANK_SCREEN),
    note: new HumanMessage({ content, additional_kwargs: writtenBy("tool") }),
  };
}
