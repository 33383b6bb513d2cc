// What the providers' formats share.

export const PAGE = { url: "https://pages.example/invoice", title: "Invoice" };
export const isName = (name, longest = 64) => new RegExp(`^[\\w-]{1,${longest}}$`).test(name ?? "");
export const repeats = (values) => new Set(values).size < values.length;
export const sameMembers = (a, b) => a.toSorted().join() === b.toSorted().join();
export const pieces = (text = "") => text.match(/.{1,12}/gsu) ?? [];
export const signatureOf = (thinking) => Buffer.from(`signed ${thinking}`).toString("base64");
export const isMediaUrl = (url) => /^(https?:\/\/\S+|data:[\w/.+-]+;base64,[\w+/]+=*)$/.test(url ?? "");
export const isBase64 = (data) => /^[A-Za-z0-9+/]+=*$/.test(data ?? "");

/** The first message whose condition holds. */
export const firstFault = (...checks) => checks.find(([holds]) => holds)?.[1];
export const firstOf = (items, faultOf) => (items ?? []).map(faultOf).find(Boolean);

/** Joins neighbours of one role, as Anthropic and Gemini do before they read a history. */
export function joinRoles(messages, partsOf) {
  const joined = [];
  for (const message of messages) {
    if (joined.at(-1)?.role !== message.role) joined.push({ role: message.role, parts: [] });
    joined.at(-1).parts.push(...partsOf(message));
  }
  return joined;
}

export const serverSentEvents = (events, { named = false, last = [] } = {}) => ({
  type: "text/event-stream",
  frames: [
    ...events.map((event) => `${named ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`),
    ...last,
  ],
});
