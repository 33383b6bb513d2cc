import {
  type BaseMessage,
  type BaseMessageLike,
  coerceMessageLikeToMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import type { Vault } from "../../content/secrets/vault.js";
import { labelOf, outsideOf } from "../trust/provenance.js";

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

const maskers = new WeakMap<Vault, (given: BaseMessageLike) => BaseMessage>();

function masked({ known, knownRedactor, redactor, discovers }: Vault, message: BaseMessage): BaseMessage {
  const copy = known.length > 0 ? knownRedactor.deep(message) : message;
  if (discovers && outsideOf(message)) return redactor.deep(copy);
  // Nothing shows whether a tool's message has passed the gate. One that has comes back as it is.
  if (!discovers || message.type !== "tool" || labelOf(message)?.unmasked) return copy;
  const content = redactor.deep(copy.content);
  return content === copy.content ? copy : new ToolMessage({ ...(copy as ToolMessage), content });
}

/** Gives the model's copy of a message. Each is searched once, however many turns follow it. */
export function messageMasker(vault: Vault): (given: BaseMessageLike) => BaseMessage {
  const made = maskers.get(vault);
  if (made) return made;
  const copies = new WeakMap<object, { content: unknown; copy: BaseMessage }>();
  const mask = (given: BaseMessageLike): BaseMessage => {
    if (typeof given === "string" || Array.isArray(given))
      return masked(vault, coerceMessageLikeToMessage(given));
    const { content } = given as BaseMessage;
    const last = copies.get(given);
    if (last && last.content === content) return last.copy;
    const copy = masked(vault, coerceMessageLikeToMessage(given));
    copies.set(given, { content, copy });
    if (copy !== given) copies.set(copy, { content: copy.content, copy });
    return copy;
  };
  maskers.set(vault, mask);
  return mask;
}

/** Tells the model its handles, and masks its copy of the conversation. */
export function secretsForModel(vault: Vault): <Request extends ModelRequest>(request: Request) => Request {
  const mask = messageMasker(vault);
  if (vault.known.length === 0) return (request) => ({ ...request, messages: request.messages.map(mask) });
  const note = describeHandles(vault);
  return (request) => {
    const system = mask(request.systemMessage);
    const systemMessage = system.text
      ? (system as SystemMessage).concat(`\n\n${note}`)
      : new SystemMessage(note);
    return { ...request, systemMessage, messages: request.messages.map(mask) };
  };
}
