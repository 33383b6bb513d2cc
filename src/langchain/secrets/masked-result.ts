// Which part of a result is whose. The model reads messages' content, so that is masked on a guess. The rest is the
// application's: an artifact loses only what is certain to be a secret, and state only the registered ones.
import { BaseMessage } from "@langchain/core/messages";
import type { Command } from "@langchain/langgraph";
import type { CallSecrets } from "../../content/secrets/call-secrets.js";
import { isPlainObject } from "../../gate/check/arguments.js";

/** Whether a message is one that the conversation has already, as a hand-off repeats them. */
export type IsEarlier = (message: unknown) => boolean;

const MESSAGE_LISTS = ["update.messages", "update.__root__", "goto.args.messages"];

export function earlierIn(state: unknown): IsEarlier {
  let earlier: Map<unknown, BaseMessage> | undefined;
  return (message) => {
    if (!BaseMessage.isInstance(message)) return false;
    const history: unknown = Array.isArray(state) ? state : Object(state).messages;
    earlier ??= new Map(Array.isArray(history) ? history.map((each) => [each?.id ?? each, each]) : []);
    return earlier.get(message.id ?? message)?.content === message.content;
  };
}

export function maskedMessage<Message>(message: Message, { redactor, dataRedactor }: CallSecrets): Message {
  return dataRedactor.deep(message, (part, path) =>
    path.length === 1 && path[0] === "content" ? redactor.deep(part) : undefined,
  );
}

export function maskedCommand(command: Command, secrets: CallSecrets, isEarlier: IsEarlier): Command {
  const { knownRedactor } = secrets.vault;
  const maskList = (given: unknown): unknown => {
    if (Array.isArray(given)) return given.map(maskList);
    if (isEarlier(given)) return knownRedactor.deep(given);
    return "content" in Object(given) ? maskedMessage(given, secrets) : secrets.redactor.deep(given);
  };
  return knownRedactor.deep(command, (part, path) => {
    const isReply = isPlainObject(part) && (part.role ?? part.type) === "tool" && "content" in part;
    if (isReply || BaseMessage.isInstance(part)) return maskList(part);
    const place = path.length <= 3 ? path.join(".") : "";
    if (MESSAGE_LISTS.includes(place)) return maskList(part);
    // An update can also be a list of pairs.
    const [key, list] = place === "update" && Array.isArray(part) ? part : [];
    return key === "messages" || key === "__root__" ? [key, maskList(list)] : undefined;
  });
}
