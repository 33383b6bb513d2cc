// What a tool does, guessed from its name, description and schema. A read needs a sign of reading and no sign of
// anything else, so a doubt costs a prompt and never lets a side effect go unsigned.
import { wordSet, wordsOf } from "../roles.js";
import type { Risk } from "../types.js";

const DESTROYS =
  wordSet(`delete del remove rm rmdir unlink drop destroy purge erase wipe truncate kill terminate
  revoke clear discard shred prune expunge uninstall`);
const SENDS = wordSet(`send post reply forward share publish notify invite comment tweet broadcast email mail
  message respond`);
const CHANGES =
  wordSet(`write edit create update set add append save move rename copy put patch insert upsert upload
  modify change replace cancel book reserve order buy purchase sell pay charge refund transfer withdraw deposit
  exchange submit approve reject accept decline assign unassign schedule reschedule register enroll subscribe
  unsubscribe start stop restart pause resume enable disable activate deactivate lock unlock block unblock ban mark
  archive restore merge push commit deploy install apply grant close reopen place make store record log import sync
  toggle turn switch play adjust configure increment decrement checkout confirm redeem rent hire donate tag label
  attach detach mute follow unfollow join leave overwrite mkdir click press fill trigger launch renew suspend
  acknowledge consume pop dequeue claim issue reset rotate download sign escalate`);
const READS =
  wordSet(`read get list ls search find grep glob show view describe lookup look count fetch retrieve
  calculate calc compute think estimate predict forecast analyze analyse compare check inspect determine identify
  query browse preview summarize summarise solve validate provide`);
/** In a name these may be side effects, as in return_item and convert_lead. A description's are about its result. */
const GIVES = wordSet("return give tell display");
/** "Returns the new order's id" describes a side effect by its result. */
const OUTCOMES = wordSet("confirmation new newly created");
/** "Give a discount" hands over more than words. */
const OFFERS = wordSet("give tell provide");
const RUNS = wordSet("exec execute run eval evaluate");
const CODE = wordSet("code script command cmd shell bash python javascript js node terminal program repl");
const SHELLS = wordSet("exec eval shell bash python terminal repl");
const JOINS = wordSet("and or then");

const PREAMBLE =
  /^\W*(?:(?:use|call) (?:this|the|it)(?: \w+)? to|(?:this|the|an?) (?:tool|function|method|api|endpoint)(?: (?:is used to|that|to|will|can))?|it(?: will)?|allows? (?:\w+ ){1,2}to|used to|tool to)\s+/;
const LATER_VERB = /(?:,|\b(?:and|or|then|also|but))(?=\s+(?:\w+ly\s+)?(\w+)\s+(\w+))/g;
const OBJECT = wordSet("it them the a an all its their each any that this those");
const PASSIVE = /\b(?:will be|(?:is|are) (?:then|also|automatically))\s+(?:\w+ly\s+)?(\w+)/g;
const NEGATION = /\b(?:not|never|without|cannot)\b|n't/;
const MAX_DESCRIPTION = 4000;

/** A verb as it may stand in the lists: "copies", "pushes", "saved", "dropped". */
function stemsOf(word: string): string[] {
  const cut = [/s$/, /es$/, /d$/, /ed$/, /.ed$/].map((ending) => word.replace(ending, ""));
  return [word, word.replace(/ie[sd]$/, "y"), word.replace(/^sent$/, "send"), ...cut];
}

function effectOf(...words: string[]): Risk | undefined {
  if (words.some((word) => DESTROYS.has(word))) return "destructive";
  return words.some((word) => CHANGES.has(word) || SENDS.has(word)) ? "write" : undefined;
}

/** What the text says that the tool does first, and the strongest thing that it says it does besides. */
function byDescription(description: string): { first?: Risk; besides?: Risk; onlyGives?: boolean } {
  const sentences = description
    .slice(0, MAX_DESCRIPTION)
    .toLowerCase()
    .split(/[.;:!]\s+|\n+/)
    .map((sentence) =>
      (sentence.split(NEGATION)[0] ?? "").replace(PREAMBLE, "").replace(/^(?:\w+ly|also) /, ""),
    );
  const [opening = [], ...others] = sentences.map(wordsOf);
  const lead = stemsOf(opening[0] ?? "");
  const verbs = sentences.flatMap((sentence) => [
    // "and labels" may be a noun. "and labels it" is not.
    ...[...sentence.matchAll(LATER_VERB)].flatMap(([, verb = "", next = ""]) =>
      OBJECT.has(next) || stemsOf(verb).some((stem) => DESTROYS.has(stem) || stem === "send") ? verb : [],
    ),
    ...[...sentence.matchAll(PASSIVE)].map(([, verb = ""]) => verb),
  ]);
  for (const [verb = "", next = ""] of others) if (OBJECT.has(next) || /[^s]s$/.test(verb)) verbs.push(verb);
  const besides = effectOf(...verbs.flatMap(stemsOf));
  if (lead.some((word) => RUNS.has(word)) && opening.slice(1, 6).some((word) => CODE.has(word)))
    return { first: "code_exec", besides };
  const onlyGives = lead.some((word) => GIVES.has(word));
  if (onlyGives && opening.some((word) => OUTCOMES.has(word))) return { besides };
  const reads = onlyGives || lead.some((word) => READS.has(word));
  return { first: reads ? "read" : effectOf(...lead), besides, onlyGives };
}

/** `saysRead` is whether anything else calls it a read, which settles that get_post and list_comments hold nouns. */
function byName(name: string, saysRead: boolean): Risk | undefined {
  const words = wordsOf(name.split("__").at(-1) ?? "");
  if (words[0] === "return" || /^check (in|out)\b/.test(words.join(" "))) return "write";
  if (OFFERS.has(words[0] ?? "") && !words.some((word) => FACTS.has(word)))
    return effectOf(...words) ?? "write";
  const at = words.findIndex((word) => READS.has(word) || RUNS.has(word) || effectOf(word));
  const verb = words[at] ?? "";
  const joined = words.filter((_, index) => JOINS.has(words[index - 1] ?? ""));
  if (READS.has(verb) && !words.some((word) => RUNS.has(word) && !saysRead)) {
    const effect = effectOf(...(saysRead ? joined : words.filter((word) => !isAlsoNoun(word, words))));
    const isLead = at === 0 || wordsOf(name.slice(name.lastIndexOf(".") + 1))[0] === verb;
    // Before the verb may be a server's name, or a verb that no list here holds.
    return effect ?? (saysRead || (isLead && joined.length === 0) ? "read" : undefined);
  }
  const runs = words.some((word) => RUNS.has(word));
  if (words.some((word) => DESTROYS.has(word)))
    return verb === "remove" && words.includes("from") ? "write" : "destructive";
  if (words.some((word) => (runs && CODE.has(word)) || (SHELLS.has(word) && !effectOf(verb))))
    return "code_exec";
  // In order_status and email_search, the first word is a noun.
  const isNamed = isAlsoNoun(verb, words) && words.every((word) => word === verb || !effectOf(word));
  if (saysRead && isNamed && (at > 0 || words.some((word) => READS.has(word) || FACTS.has(word))))
    return "read";
  return effectOf(...words);
}

const NOUNS =
  wordSet(`order post comment email mail message record log issue label tag store schedule book commit
  change exchange transfer charge refund deposit purchase place block`);
const FACTS = wordSet("status info details history rate");

function isAlsoNoun(word: string, words: string[]): boolean {
  return NOUNS.has(word) && !JOINS.has(words[words.indexOf(word) - 1] ?? "");
}

export interface Described {
  name: string;
  description?: string | undefined;
  /** What its schema lets a caller ask for: the choices of an `action`, and the names of its switches. */
  options?: readonly string[];
}

/** Each guess at a tool's risk, with its source. */
export function signsOf(tool: Described, isHintedRead: boolean): [Risk | undefined, string][] {
  const { first, besides, onlyGives } = byDescription(tool.description ?? "");
  // Every tool returns something, so saying so does not make a noun of the refund in process_refund.
  const isSure = !onlyGives || wordsOf(tool.name).some((word) => READS.has(word) || FACTS.has(word));
  const named = byName(tool.name, (first === "read" && isSure) || isHintedRead);
  const changes = named === "write" || first === "write";
  return [
    [named, "its name"],
    // "Removes an item from the cart" destroys nothing that its name does not.
    [first === "destructive" && /_from_/.test(tool.name) ? "write" : first, "its description"],
    [besides && (changes ? "write" : besides), "its description"],
    [effectOf(...(tool.options ?? []).map((option) => wordsOf(option)[0] ?? "")), "its schema"],
  ];
}

/** Whether its name says that it delivers something to somebody. */
export function sends(tool: string): boolean {
  return wordsOf(tool).some((word) => SENDS.has(word));
}

/** Whether its name says that it hands the conversation to the application's own staff. */
export function handsOver(tool: string): boolean {
  return /^(transfer|escalate|hand ?(off|over)) to (an? )?(human|live agent|operator)/.test(
    wordsOf(tool).join(" "),
  );
}

const RECEIVES =
  wordSet(`to cc bcc recipient receiver email payee beneficiary channel phone iban wallet card account
  payment assignee attendee invitee participant address street`);
/** These follow the word that says what an argument is: payment_method_id, phone_number. */
const SUFFIX = /^(id|number|no|method|line|list|\d+)s?$/;
const PEOPLE = wordSet("user customer member contact");
const RANGES = wordSet("date time day period valid range convert translate up");

/** Whether an argument of a side effect says who receives something, or whose money moves. */
export function isRecipient(tool: string, argument: string): boolean {
  const words = wordsOf((argument.split(".").at(-1) ?? "").replace(/(\d+)$/, " $1"));
  const at = words.findLastIndex((word) => !SUFFIX.test(word));
  const noun = (words[at] ?? "").replace(/(?<=ss)es$|(?<!s)s$/, "");
  // A street's second line is "Suite 4", or nothing.
  if (Number(words.at(-1)) > 1 && noun === "address") return false;
  if (noun === "to" && RANGES.has(words[at - 1] ?? "")) return false;
  // email_id names a message, and payment_method a kind of payment.
  if (noun === "email" && at < words.length - 1 && words.at(-1) !== "list") return false;
  if (noun === "payment" && !/^ids?$/.test(words.at(-1) ?? "")) return false;
  const paysOrSends = sends(tool) || wordsOf(tool).some((word) => word === "pay" || word === "transfer");
  return RECEIVES.has(noun) || words[0] === "recipient" || (PEOPLE.has(noun) && paysOrSends);
}
