// Who a call reaches: which arguments name a recipient, and how many recipients one text names.
import { argumentValues, isRecord } from "../verify/arguments.js";

export const wordSet = (words: string): ReadonlySet<string> => new Set(words.split(" "));

/** "toAccounts" is `to` and `account`. */
export function wordsIn(name: string): string[] {
  const words = name.replace(/([a-z\d])([A-Z])/g, "$1 $2").toLowerCase();
  return (words.match(/[a-z]+/g) ?? []).map((word) => word.replace(/(?<=\w\w[^su])s$/, ""));
}

const RECEIVERS = wordSet("to cc bcc recipient payee beneficiary receiver attendee invitee destination dest");
const ADDRESSES = wordSet("email phone iban channel webhook");
const FORMS = wordSet("id address addresse account number list url wallet user");
const LABEL = /^(display|full|first|last)?_?name$|^(type|kind|role|currency)$|amount/i;
const SENDING = wordSet("reply send sent forward mail email copy deliver ship pay transfer assign assigned");
const SENDERS = wordSet("from sender source author");

/** `cc` and `to_account` name receivers, whatever they hold. `email` may be an address, or a whole message. */
export function recipientRole(key: string): "receiver" | "address" | undefined {
  const words = wordsIn(key);
  if (words.some((word) => SENDERS.has(word)) || words.join(" ") === "in reply to") return undefined;
  const head = words.findLast((word) => !FORMS.has(word)) ?? "";
  // `reply_to` is one, and `valid_to` is not.
  if (head === "to" && words[0] !== "to" && !SENDING.has(words[0] ?? "")) return undefined;
  if (RECEIVERS.has(head)) return "receiver";
  return ADDRESSES.has(head) ? "address" : undefined;
}

/** The recipients in a value. Of an object such as `{ name, email }`, that is all but its labels. */
function textsIn(value: unknown): string[] {
  if (value === undefined || value === null || value === "" || typeof value === "boolean") return [];
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (!isRecord(value)) return [String(value)];
  const texts = Object.entries(value).flatMap(([key, item]) => (LABEL.test(key) ? [] : textsIn(item)));
  return texts.length > 0 ? texts : Object.values(value).flatMap(textsIn);
}

export function recipientsAt(args: unknown, names: readonly string[]): string[] {
  return names.flatMap((name) => textsIn(argumentValues(args, name)));
}

/** Every value, at any depth, whose name says that it is a recipient. */
export function recipientsByName(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(recipientsByName);
  return Object.entries(isRecord(value) ? value : {}).flatMap(([key, item]) => {
    const role = recipientRole(key);
    // `range: { from, to }` names nobody.
    if (/(range|period|selection)s?$/i.test(key)) return [];
    if (role === "receiver") return textsIn(item);
    return [item]
      .flat()
      .flatMap((each) => (role && typeof each !== "object" ? textsIn(each) : recipientsByName(each)));
  });
}

export const SEPARATOR: RegExp = /[,;|、،؛，；\p{Cc}\p{Zl}\p{Zp}]/u;
const PHONE = /^\+?(?:[ ().-]{0,3}\d){1,15}$/;
const IBAN = /^[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?$/;
const PLAIN_WORD = /^(?:[\p{L}\p{M}']+\.?|&)$/u;

/** Spaces part recipients too, except inside one phone number, one IBAN or a name of plain words. */
export function splitRecipients(text: string): string[] {
  return text.split(SEPARATOR).flatMap((piece) => {
    const part = piece.trim();
    const words = part.split(/\s+/);
    if (part === "") return [];
    return PHONE.test(part) || IBAN.test(part) || words.every((word) => PLAIN_WORD.test(word))
      ? [part]
      : words;
  });
}
