import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { z } from "zod";
import { configFor, support } from "@/lib/agent";
import { type Customer, currentUser } from "@/lib/session";
import { type Update, viewOf } from "@/lib/view";

// Only text: a browser that could send whole messages could forge a tool's result.
const Body = z.object({ text: z.string().trim().min(1).max(4000).optional() });

/** Answers `text`. With none, it shows the chat, and carries it on if it is paused. */
async function chat(
  user: Customer,
  text: string | undefined,
  left: AbortSignal,
  send: (update: Update) => void,
) {
  const { seal, agent } = await support();
  const config = configFor(user);
  let messages: BaseMessage[] = [];

  /** Sends the chat as it is saved, and tells whether it stands at a refund. */
  async function showSaved() {
    const { values, next } = await agent.graph.getState(config);
    messages = values.messages ?? [];
    send({ view: await viewOf(user, messages, next.length > 0) });
    const last = messages.at(-1);
    return AIMessage.isInstance(last) && last.tool_calls?.some(({ name }) => name === "refund");
  }
  // Any replica may carry on from a refund, since callseal runs it once. Asking the model again could make a second.
  if (!text && !(await showSaved())) return;

  // When the customer leaves, a refund under way still finishes. Only the wait for an answer stops.
  const stop = new AbortController();
  let paused = false;
  const stopIfIdle = () => paused && left.aborted && stop.abort();
  left.addEventListener("abort", stopIfIdle);

  const input = text ? { messages: [{ role: "user", content: text }] } : null;
  const stream = await seal.stream(agent, input, {
    ...config,
    streamMode: ["values", "messages"],
    durability: "sync",
    signal: stop.signal,
  });
  for await (const [mode, chunk] of stream) {
    paused = "__interrupt__" in chunk;
    if (mode === "values") {
      messages = chunk.messages ?? messages;
      send({ view: await viewOf(user, messages, true) });
    } else if (chunk[0].type === "ai") send({ words: chunk[0].text });
    stopIfIdle();
  }
  await showSaved();
}

export async function POST(request: Request) {
  const user = await currentUser();
  if (!user) return new Response("Sign in first.", { status: 401 });
  const body = Body.safeParse(await request.json().catch(() => null));
  if (!body.success) return new Response("Send up to 4,000 characters of text.", { status: 400 });

  const { readable, writable } = new TextEncoderStream();
  const writer = writable.getWriter();
  const ignore = () => {}; // Writing fails once the browser has gone.
  chat(user, body.data.text, request.signal, (update) =>
    writer.write(`${JSON.stringify(update)}\n`).catch(ignore),
  )
    .catch((error) => request.signal.aborted || console.error(error))
    .finally(() => writer.close().catch(ignore));
  return new Response(readable, {
    headers: { "content-type": "application/x-ndjson", "cache-control": "no-store, no-transform" },
  });
}
