// Amazon Bedrock's Converse and ConverseStream.
import { EventStreamCodec } from "@smithy/core/event-streams";
import { firstFault, firstOf, isName, pieces, repeats, sameMembers, signatureOf } from "./wire.js";

const codec = new EventStreamCodec((bytes) => Buffer.from(bytes).toString(), Buffer.from);

function frameOf([type, body]) {
  const named = { ":event-type": type, ":content-type": "application/json", ":message-type": "event" };
  const headers = Object.entries(named).map(([name, value]) => [name, { type: "string", value }]);
  return codec.encode({ headers: Object.fromEntries(headers), body: Buffer.from(JSON.stringify(body)) });
}

function blockFault({ text, toolUse, toolResult, reasoningContent }) {
  const thought = reasoningContent?.reasoningText;
  return (
    firstFault(
      [text?.trim() === "", "text content blocks must not be blank"],
      [toolUse && !isName(toolUse.name), "invalid toolUse name"],
      [thought && thought.signature !== signatureOf(thought.text), "invalid reasoning signature"],
    ) ?? firstOf(toolResult?.content, blockFault)
  );
}

function historyFault({ messages, toolConfig }) {
  const ids = (message, kind) => message?.content.flatMap((block) => block[kind]?.toolUseId ?? []) ?? [];
  const ours = (message) => ids(message, "toolUse").filter((id) => !id.startsWith("hosted_"));
  return firstOf([...messages, undefined], (message, index) => {
    const answered = message?.role === "user" ? ids(message, "toolResult") : [];
    return (
      firstFault(
        [message?.content.length === 0, "a message's content is empty"],
        [answered.length > 0 && !toolConfig, "toolConfig must be defined when using toolUse and toolResult"],
        [!sameMembers(ours(messages[index - 1]), answered), "each toolUse needs its toolResult next"],
      ) ?? firstOf(message?.content, blockFault)
    );
  });
}

/** A system tool, such as `nova_grounding`, is called and answered inside the reply. */
const hostedBlocks = (name, toolUseId) => [
  { toolUse: { toolUseId, name, type: "server_tool_use", input: { query: "invoice" } } },
  { toolResult: { toolUseId, type: `${name}_result`, status: "success", content: [{ text: "A page." }] } },
];

const blocksOf = ({ number, thinking, hosted, native, text, calls }) =>
  [
    thinking && { reasoningContent: { reasoningText: { text: thinking, signature: signatureOf(thinking) } } },
    ...(hosted ? hostedBlocks(hosted, `hosted_${number}`) : []),
    text && { text },
    ...native,
    ...calls.map(({ id, name, args }) => ({ toolUse: { toolUseId: id, name, input: args } })),
  ].filter(Boolean);

/** A block's start, if it has one, and its deltas. A call with no arguments streams one empty piece. */
function streamed({ text, reasoningContent, toolUse, toolResult }, { calls }) {
  if (text) return [undefined, pieces(text).map((piece) => ({ text: piece }))];
  if (reasoningContent) {
    const { text, signature } = reasoningContent.reasoningText;
    const parts = [...pieces(text).map((piece) => ({ text: piece })), { signature }];
    return [undefined, parts.map((part) => ({ reasoningContent: part }))];
  }
  if (toolResult)
    return [{ toolResult: { ...toolResult, content: undefined } }, [{ toolResult: toolResult.content }]];
  const { input, ...start } = toolUse;
  const written = calls.find(({ id }) => id === start.toolUseId)?.text ?? JSON.stringify(input);
  const parts = ["", ...pieces(written === "{}" ? "" : written)];
  return [{ toolUse: start }, parts.map((piece) => ({ toolUse: { input: piece } }))];
}

export const bedrock = {
  /** The model ignores an endpoint among its own options, so it gets a whole client. */
  async client(endpoint, fields) {
    const { ChatBedrockConverse } = await import("@langchain/aws");
    const { BedrockRuntimeClient } = await import("@aws-sdk/client-bedrock-runtime");
    const { NodeHttpHandler } = await import("@smithy/node-http-handler");
    const account = {
      region: "us-east-1",
      credentials: { accessKeyId: "stand-in", secretAccessKey: "stand-in" },
    };
    const client = new BedrockRuntimeClient({
      ...account,
      endpoint,
      maxAttempts: 1,
      defaultsMode: "standard",
      requestHandler: new NodeHttpHandler(),
    });
    return new ChatBedrockConverse({
      model: "anthropic.claude-sonnet-4-5-20250929-v1:0",
      ...account,
      client,
      ...fields,
    });
  },
  streams: ({ path }) => path.endsWith("/converse-stream"),
  limit: (body) => body.inferenceConfig?.maxTokens,
  error: (message) => ({ __type: "ValidationException", message }),
  fault(body) {
    const names = (body.toolConfig?.tools ?? []).flatMap(({ toolSpec }) => toolSpec?.name ?? []);
    const thinkingBudget = body.additionalModelRequestFields?.thinking?.budget_tokens;
    return (
      firstFault(
        [bedrock.limit(body) < 1, "maxTokens is at least 1"],
        [bedrock.limit(body) <= thinkingBudget, "max_tokens must be greater than thinking.budget_tokens"],
        [names.some((name) => !isName(name)), "invalid tool name"],
        [repeats(names), "tool names must be unique"],
      ) ?? historyFault(body)
    );
  },

  reply: (turn) => ({
    output: { message: { role: "assistant", content: blocksOf(turn) } },
    stopReason: turn.cut ? "max_tokens" : turn.calls.length > 0 ? "tool_use" : "end_turn",
    usage: {
      inputTokens: turn.usage.input,
      outputTokens: turn.usage.output,
      totalTokens: turn.usage.input + turn.usage.output,
    },
    metrics: { latencyMs: 1 },
  }),

  stream(turn) {
    const { output, stopReason, ...metadata } = bedrock.reply(turn);
    const events = [
      ["messageStart", { role: "assistant" }],
      ...output.message.content.flatMap((block, contentBlockIndex) => {
        const [start, deltas] = streamed(block, turn);
        return [
          ...(start ? [["contentBlockStart", { contentBlockIndex, start }]] : []),
          ...deltas.map((delta) => ["contentBlockDelta", { contentBlockIndex, delta }]),
          ["contentBlockStop", { contentBlockIndex }],
        ];
      }),
      ["messageStop", { stopReason }],
      ["metadata", metadata],
    ];
    const sent = turn.drop ? events.slice(0, -3) : events;
    return { type: "application/vnd.amazon.eventstream", frames: sent.map(frameOf) };
  },
};
