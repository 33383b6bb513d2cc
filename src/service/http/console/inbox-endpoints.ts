// The requests that await a member, a page at a time.
import { z } from "zod";
import { CallsealError } from "../../../errors.js";
import { all, type Database, first, type SqlTask } from "../../../store/sql.js";
import { describeNeeded, maySign, peopleIn, type Signatory, takesAnyOne } from "../../../verify/grant.js";
import { pendingRequests, requestById, type StoredRequest } from "../../approvals/request-rows.js";
import type { Terms } from "../../approvals/views.js";
import { signatory } from "../../team/groups.js";
import { mayReject } from "./answerer.js";
import { type Endpoint, guarded } from "./endpoint.js";
import type { InboxPage, InboxRow, Member } from "./shared.js";

const PAGE_ROWS = 50;
const PREVIEW_CHARACTERS = 160;
const SEARCHED_CHARACTERS = 5000;

const words = z.string().max(1000).optional();
const inboxQuery = z.strictObject({
  search: words,
  agent: words,
  tool: words,
  user: words,
  /** Only those that the member's signature would bring closer to running. */
  signable: z.literal("yes").optional(),
  /** A request, which may have been answered since. */
  after: z
    .string()
    .regex(/^\w{1,100}$/)
    .optional(),
});
type InboxQuery = z.infer<typeof inboxQuery>;

/** What never changes about a request. */
interface Digest {
  about: Pick<InboxRow, "id" | "tool" | "agent" | "user" | "thread" | "summary" | "preview">;
  terms: Terms;
  /** The same for requests that the same people may answer. */
  signersKey: string;
  searched: string;
}

interface Waiting extends Digest {
  signed: Signatory[];
  expiresAt: number;
}

/** Every open inbox polls, so a request's arguments are parsed once and not at each poll. */
const digests = new WeakMap<Database, Map<string, Digest>>();

/** A copy, since a slice would keep the whole text in memory. */
const start = (text: string, length: number): string => Buffer.from(text.slice(0, length)).toString();

function digestOf({
  id,
  intent: { tool, agent, user, thread, args },
  summary,
  terms,
}: StoredRequest): Digest {
  const json = JSON.stringify(args);
  const preview = start(json, PREVIEW_CHARACTERS) + (json.length > PREVIEW_CHARACTERS ? "…" : "");
  const searched = [id, tool, agent, user, thread, summary].map(asSearched).join("\n");
  return {
    about: { id, tool, agent, user, thread, summary, preview },
    terms,
    signersKey: JSON.stringify({ ...terms, grant: undefined }),
    searched: `${searched}\n${start(json, SEARCHED_CHARACTERS).toLowerCase()}`,
  };
}

/** Arguments are searched as JSON, so all else is escaped as it would be there. */
function asSearched(text = ""): string {
  return JSON.stringify(text).slice(1, -1).toLowerCase();
}

/** Soonest to expire first. */
function* allWaiting(database: Database): SqlTask<Waiting[]> {
  const rows = yield* all<{ id: string; approvals: string; expires_at: number }>`
    select id, approvals, expires_at from requests where status = 'pending' and expires_at > ${Date.now()}`;
  const known = digests.get(database) ?? new Map<string, Digest>();
  digests.set(database, known);
  const arrived = rows.filter(({ id }) => !known.has(id));
  if (arrived.length > PAGE_ROWS)
    for (const request of yield* pendingRequests()) known.set(request.id, digestOf(request));
  for (const { id } of arrived) {
    const request = !known.has(id) && (yield* requestById(id));
    if (request) known.set(id, digestOf(request));
  }
  const waiting: Waiting[] = [];
  for (const { id, approvals, expires_at } of rows) {
    const digest = known.get(id);
    if (!digest) continue;
    const { about, terms, signersKey, searched } = digest;
    waiting.push({
      about,
      terms,
      signersKey,
      searched,
      signed: JSON.parse(approvals),
      expiresAt: expires_at,
    });
  }
  if (known.size > rows.length) {
    const ids = new Set(rows.map(({ id }) => id));
    for (const id of known.keys()) if (!ids.has(id)) known.delete(id);
  }
  return waiting.sort((one, other) => (comesAfter(one, other.expiresAt, other.about.id) ? 1 : -1));
}

function comesAfter({ expiresAt, about }: Waiting, time: number, id: string): boolean {
  return expiresAt === time ? about.id > id : expiresAt > time;
}

function rowOf({ about, terms, signed, expiresAt }: Waiting, who: Signatory): InboxRow {
  return {
    ...about,
    expiresAt: new Date(expiresAt).toISOString(),
    signed: signed.length,
    signedByYou: peopleIn(signed).includes(who.person),
    quorum: terms.also ? undefined : terms.quorum,
    needs: takesAnyOne(terms) ? undefined : describeNeeded(signed, terms),
  };
}

function matcher(query: InboxQuery, who: Signatory): (request: Waiting) => boolean {
  const needles = (query.search ?? "").split(/\s+/).map(asSearched);
  const fields = (["agent", "tool", "user"] as const).filter((field) => query[field]);
  return ({ about, searched, terms, signed }) =>
    fields.every((field) => about[field] === query[field]) &&
    needles.every((needle) => searched.includes(needle)) &&
    (!query.signable || maySign(who, terms, signed));
}

function* indexAfter(found: Waiting[], id: string | undefined): SqlTask<number> {
  const last = id && (yield* first<{ expires_at: number }>`select expires_at from requests where id = ${id}`);
  if (!last) return 0;
  const index = found.findIndex((request) => comesAfter(request, last.expires_at, id));
  return index < 0 ? found.length : index;
}

function* inboxOf(database: Database, member: Member, query: InboxQuery): SqlTask<InboxPage> {
  const who = yield* signatory(member.name);
  const theirs: Waiting[] = [];
  const mayAnswer = new Map<string, boolean>();
  for (const request of yield* allWaiting(database)) {
    const { terms, signersKey } = request;
    if (terms.needs === "confirm") continue;
    if (!mayAnswer.has(signersKey)) mayAnswer.set(signersKey, yield* mayReject(member, terms));
    if (mayAnswer.get(signersKey)) theirs.push(request);
  }
  const found = theirs.filter(matcher(query, who));
  const skipped = yield* indexAfter(found, query.after);
  const namesOf = (field: "agent" | "tool"): string[] =>
    [...new Set(theirs.map(({ about }) => about[field]))].sort();
  return {
    rows: found.slice(skipped, skipped + PAGE_ROWS).map((request) => rowOf(request, who)),
    waiting: theirs.length,
    found: found.length,
    skipped,
    previous: found[skipped - PAGE_ROWS - 1]?.about.id,
    agents: namesOf("agent"),
    tools: namesOf("tool"),
  };
}

export const INBOX_ENDPOINTS: Endpoint[] = [
  guarded(
    {
      path: "inbox",
      summary: `A page of the requests that await a person. The query takes ${Object.keys(inboxQuery.shape).join(", ")}`,
      access: "member",
    },
    ({ core: { database } }, member, context) => {
      const query = inboxQuery.safeParse(context.req.query());
      if (!query.success) throw new CallsealError("invalid_request", z.prettifyError(query.error));
      return database.read(inboxOf(database, member, query.data));
    },
  ),
];
