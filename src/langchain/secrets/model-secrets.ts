import { type BaseMessage, SystemMessage } from "@langchain/core/messages";
import type { Vault } from "../../content/secrets/vault.js";

interface ModelRequest {
  messages: BaseMessage[];
  systemMessage: SystemMessage;
}

/** The same bytes on every turn and in every process, so that a provider's prompt cache holds. */
function describeHandles({ known }: Vault): string {
  const lines = known.map(
    ({ handle, hosts }) => `- ${handle}${hosts.length ? ` (for ${hosts.join(", ")})` : ""}`,
  );
  return [
    "These handles stand for secrets that you cannot see. Where a tool needs one, put its handle in the argument, " +
      "exactly as written. The tool receives the real value.",
    ...lines.sort(),
  ].join("\n");
}

/** Tells the model its handles, and masks known values in its copy of the conversation. */
export function secretsForModel(vault: Vault): <Request extends ModelRequest>(request: Request) => Request {
  if (vault.known.length === 0) return (request) => request;
  const note = describeHandles(vault);
  const masked = new WeakMap<BaseMessage, { content: unknown; copy: BaseMessage }>();
  const mask = (message: BaseMessage): BaseMessage => {
    const last = masked.get(message);
    if (last?.content === message.content) return last.copy;
    const copy = vault.knownRedactor.deep(message);
    masked.set(message, { content: message.content, copy });
    return copy;
  };
  return (request) => {
    const system = mask(request.systemMessage);
    const systemMessage = system.text
      ? (system as SystemMessage).concat(`\n\n${note}`)
      : new SystemMessage(note);
    return { ...request, systemMessage, messages: request.messages.map(mask) };
  };
}
