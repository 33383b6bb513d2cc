// How much a call moves. Nothing that the agent declares is trusted, so it is read from the names in the call.
import { wordSet, wordsIn } from "../../policy/recipients.js";
import { argumentValues, isRecord, withoutOptionalMark } from "../../verify/arguments.js";

/** `missing`: it may move money, and no amount is found. `unreadable`: the named argument is not a number. */
export type Amount = number | undefined | "missing" | { unreadable: string };

const AMOUNTS = wordSet("amount amt price cost money cent usd eur gbp cny jpy dollar euro sat wei budget");
/** An amount, unless the tool plainly moves no money. */
const LOOSE_AMOUNTS = wordSet("total subtotal sum value payment refund charge credit");
/** Capped too, but a payment that has only these has hidden its amount. */
const EXTRAS = wordSet("fee tip tax");
const LABELS = wordSet(
  "id type method currency code name date time ref reference number status reason note count index page limit " +
    "offset line ms second minute hour day month year timeout version priority port width height size item result token",
);
const PAYING = wordSet(
  "pay payout refund charge purchase buy sell withdraw donate remit reimburse tip bid spend",
);
const MONEY = wordSet(
  "payment transfer wire deposit trade swap checkout settle money fund cash invoice transaction usd usdc eth btc",
);
const PAYMENT_ARGUMENTS = wordSet("currency iban payee beneficiary");
const NO_MONEY = wordSet(
  "email mail message sms notification file directory folder document page note comment ticket issue event " +
    "meeting reminder task branch commit setting config command shell code status agent human",
);
/** `book_ticket` need not cost anything, but a price that it names is paid. */
const ORDERING = wordSet("book order reserve rent hire renew");
const CONNECTIVES = wordSet("to by via and for with");
const DECIMAL = /^-?\d{1,30}(\.\d+)?$/;

const hasAny = (words: readonly string[], set: ReadonlySet<string>): boolean =>
  words.some((word) => set.has(word));

/** `send_refund_email` and `transfer_to_human` move no money. `refund_ticket` and `transfer_by_email` may. */
function movesMoney(tool: string): boolean | undefined {
  const words = wordsIn(tool.split("__").at(-1) ?? "");
  const last = words.at(-1) ?? "";
  const mentionsMoney = hasAny(words, PAYING) || hasAny(words, MONEY);
  if (!NO_MONEY.has(last)) return mentionsMoney || undefined;
  if (PAYING.has(words[0] ?? "")) return true;
  return mentionsMoney && hasAny(words, CONNECTIVES) && last !== "agent" && last !== "human";
}

function numberIn(value: unknown): number | undefined {
  if (typeof value === "number") return Math.abs(value);
  return typeof value === "string" && DECIMAL.test(value) ? Math.abs(Number(value)) : undefined;
}

/** Drops the noise of binary addition, so that 0.1 and 0.2 fit a cap of 0.3. */
const add = (a: number, b: number): number => (a === 0 ? b : Number((a + b).toPrecision(15)));

/** The total of the arguments that a delegation names. A name that ends in `?` may be left out. */
export function namedAmount(args: unknown, names: readonly string[]): Amount {
  let total = 0;
  for (const listed of names) {
    const name = withoutOptionalMark(listed);
    for (const value of argumentValues(args, name).flat()) {
      const number = numberIn(listed === name ? value : (value ?? 0));
      if (number === undefined) return { unreadable: name };
      total = add(total, number);
    }
  }
  return total;
}

function quantityIn(holder: object): number {
  const given = Object.entries(holder).find(([key]) => /^(quantity|qty|units|shares)$/i.test(key));
  return Math.max(1, numberIn(given?.[1]) ?? 1);
}

/** The largest amount at any depth. The items of a list are added up, and a price counts for its quantity. */
export function amountOf(tool: string, args: unknown): Amount {
  const moves = movesMoney(tool);
  const orders = ORDERING.has(wordsIn(tool.split("__").at(-1) ?? "")[0] ?? "");
  const totals = new Map<string, number>();
  let [hasAmount, mayPay, unreadable] = [false, moves === true, ""];

  function note(value: unknown, name: string, words: string[], quantity: () => number): void {
    const last = words.at(-1) ?? "";
    if (moves === undefined && hasAny(words, PAYMENT_ARGUMENTS)) mayPay = true;
    // `price_per_month` is an amount, and `price_id` is not.
    if (LABELS.has(last) && !(words.includes("per") && hasAny(words, AMOUNTS))) return;
    const isNamed = moves === false && !orders ? words.includes("amount") : hasAny(words, AMOUNTS);
    const isAmount = isNamed || (moves !== false && hasAny(words, LOOSE_AMOUNTS));
    const number = numberIn(value);
    if (number === undefined) {
      const holdsDigits = typeof value === "string" && /\d/.test(value);
      if (
        isNamed ? holdsDigits || name === "amount" : isAmount && moves && holdsDigits && /^\W*\d/.test(value)
      )
        unreadable ||= name;
    } else if (isAmount || (moves !== false && hasAny(words, EXTRAS))) {
      const isEach = (words.includes("price") || words.includes("unit")) && !words.includes("total");
      totals.set(name, add(totals.get(name) ?? 0, isEach ? number * quantity() : number));
      hasAmount ||= isAmount;
    } else if (moves === undefined && typeof value === "number") mayPay = true;
  }

  function visit(value: unknown, name: string, words: string[], quantity: () => number): void {
    if (Array.isArray(value)) for (const item of value) visit(item, name, words, quantity);
    else if (isRecord(value)) {
      let units: number | undefined;
      const ownQuantity = (): number => (units ??= quantityIn(value));
      for (const [key, item] of Object.entries(value)) {
        // In `amount: { value, currency }`, the outer name says what the value is.
        visit(
          item,
          name ? `${name}.${key}` : key,
          key === "value" ? [...words, key] : wordsIn(key),
          ownQuantity,
        );
      }
    } else if (value !== null && value !== undefined) note(value, name, words, quantity);
  }

  visit(args, "", [], () => 1);
  if (unreadable) return { unreadable };
  if (mayPay && !hasAmount) return "missing";
  return totals.size > 0 ? [...totals.values()].reduce((a, b) => Math.max(a, b)) : undefined;
}
