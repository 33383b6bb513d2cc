import {
  type AIMessage,
  type BaseMessage,
  type BaseMessageLike,
  coerceMessageLikeToMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import type { Vault } from "../../content/secrets/vault.js";
import { byTurn, textOf } from "../history.js";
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

type Masker = (messages: readonly BaseMessageLike[]) => BaseMessage[];

const maskers = new WeakMap<Vault, Masker>();

function masked({ known, knownRedactor, redactor, discovers }: Vault, message: BaseMessage): BaseMessage {
  const copy = known.length > 0 ? knownRedactor.deep(message) : message;
  if (discovers && outsideOf(message)) return redactor.deep(copy);
  // Nothing shows whether a tool's message has passed the gate. One that has comes back as it is.
  if (!discovers || message.type !== "tool" || labelOf(message)?.unmasked) return copy;
  const content = redactor.deep(copy.content);
  return content === copy.content ? copy : new ToolMessage({ ...(copy as ToolMessage), content });
}

/** Gives the model's copy of each message. Each is searched once, even in a history that is trimmed at every step. */
export function messageMasker(vault: Vault): Masker {
  const made = maskers.get(vault);
  if (made) return made;
  const copies = new WeakMap<object, { content: unknown; calls: unknown; copy: BaseMessage }>();
  const mask = (given: BaseMessageLike): BaseMessage => {
    if (typeof given === "string" || Array.isArray(given))
      return masked(vault, coerceMessageLikeToMessage(given));
    const { content, tool_calls: calls } = given as AIMessage;
    const last = copies.get(given);
    if (last && last.content === content && last.calls === calls) return last.copy;
    const copy = masked(vault, coerceMessageLikeToMessage(given));
    copies.set(given, { content, calls, copy });
    if (copy !== given)
      copies.set(copy, { content: copy.content, calls: (copy as AIMessage).tool_calls, copy });
    return copy;
  };
  const masker = byTurn((turn) => turn.map(mask)) as Masker;
  maskers.set(vault, masker);
  return masker;
}

/** Tells the model its handles, and masks its copy of the conversation. */
export function secretsForModel(vault: Vault): <Request extends ModelRequest>(request: Request) => Request {
  const mask = messageMasker(vault);
  if (vault.known.length === 0) return (request) => ({ ...request, messages: mask(request.messages) });
  const note = describeHandles(vault);
  return (request) => {
    const [system] = mask([request.systemMessage]) as [SystemMessage];
    const systemMessage = textOf(system) ? system.concat(`\n\n${note}`) : new SystemMessage(note);
    return { ...request, systemMessage, messages: mask(request.messages) };
  };
}
