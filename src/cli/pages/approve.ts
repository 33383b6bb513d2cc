// Serves the requests' pages in place of a script that has ended.
import { setTimeout as sleep } from "node:timers/promises";
import { lifeOfRequest } from "../../service/activity/request-life.js";
import { listGrants } from "../../service/approvals/grants.js";
import type { StoredRequest } from "../../service/approvals/request-rows.js";
import type { EmbeddedService } from "../../service/embedded.js";
import { agentsIn } from "../../store/project.js";
import { all } from "../../store/sql.js";
import { describeNeeded, takesAnyOne } from "../../verify/grant.js";
import type { Intent } from "../../verify/intent.js";
import { printable } from "../../visible.js";
import { localStoreOf, type PageOptions, withExistingService } from "../home.js";
import { untilInterrupted } from "./interrupt.js";

const POLL_MS = 200;
const MAX_PAST_SHOWN = 10;

interface Listing extends EmbeddedService {
  namesAgents: boolean;
}

type Call = Pick<Intent, "tool" | "agent" | "thread" | "user"> & { args?: object };

function describeCall({ namesAgents }: Listing, { tool, args, agent, thread, user }: Call): string {
  const call = `${printable(tool)}${args ? ` ${printable(JSON.stringify(args), 200)}` : ""}`;
  const whose = namesAgents ? ` of ${printable(agent, 128)}` : "";
  return `${call}, in thread ${printable(thread, 128)}${whose}${user === undefined ? "" : `, for ${printable(user, 256)}`}`;
}

async function showOutcome(listing: Listing, id: string): Promise<void> {
  const life = await listing.core.database.read(lifeOfRequest(id));
  console.log(life ? describeCall(listing, life) : `Request ${id}`);
  console.log(
    life ? `  ${life.state}: ${printable(life.reason)}` : "  The log does not say what became of it.",
  );
}

async function showTurn(listing: Listing, requests: StoredRequest[]): Promise<void> {
  for (const { intent, terms, approvals } of requests) {
    console.log(describeCall(listing, intent));
    if (terms.needs === "confirm") console.log("  Needs its user's confirmation, in the application");
    else if (!takesAnyOne(terms)) console.log(`  Needs ${printable(describeNeeded(approvals, terms))}`);
  }
  if (requests[0]) console.log(`  ${await listing.link("approve", requests[0].id)}`);
}

/** Resolves once no request is waiting, and tells whether any was. */
async function serveWaiting(listing: Listing): Promise<boolean> {
  // A request is shown again after each signature, since it then needs other people.
  const shown = new Map<string, number>();
  for (; ; await sleep(POLL_MS)) {
    const waiting = await listing.core.requests.pending();
    for (const id of shown.keys()) {
      if (waiting.some((request) => request.id === id)) continue;
      shown.delete(id);
      await showOutcome(listing, id);
      if (waiting.length === 0 && shown.size === 0) return true;
    }
    if (waiting.length === 0) return false;
    const turns = new Map<string, StoredRequest[]>();
    for (const request of waiting.filter(({ id, approvals }) => shown.get(id) !== approvals.length)) {
      const { id, intent, approvals, pausedAt } = request;
      shown.set(id, approvals.length);
      const turn = JSON.stringify([intent.agent, intent.thread, intent.user, pausedAt ?? id]);
      turns.set(turn, [...(turns.get(turn) ?? []), request]);
    }
    for (const requests of turns.values()) await showTurn(listing, requests);
  }
}

/** False when there is nothing to show. */
async function showPast(listing: Listing): Promise<boolean> {
  const { core, link } = listing;
  const past = await core.database.read(
    all<{
      id: string;
    }>`select id from requests where input_hash <> '' order by expires_at desc, id limit ${MAX_PAST_SHOWN}`,
  );
  if (past.length > 0) console.log("\nRecent requests:");
  for (const { id } of past.reverse()) {
    await showOutcome(listing, id);
    console.log(`  ${await link("approve", id)}`);
  }
  const grants = (await core.database.read(listGrants())).filter(({ status }) => status === "active");
  if (grants.length > 0) console.log("\nGrants in force, which you can revoke on their pages:");
  for (const { id, document, used } of grants) {
    console.log(describeCall(listing, document));
    console.log(`  ${used} of ${document.calls} calls taken, until ${printable(document.expiresAt)}`);
    console.log(`  ${await link("approve", id)}`);
  }
  return past.length + grants.length > 0;
}

export function approve(options: PageOptions & { waiting?: boolean }): Promise<void> {
  const { home } = localStoreOf(options);
  return withExistingService(options, async (service, url) => {
    const listing = { ...service, namesAgents: !home || agentsIn(home).length > 1 };
    if (await serveWaiting(listing)) return console.log("No request is waiting any more. Resume the agent.");
    console.log("No request is waiting.");
    // With a `url`, the application serves the pages.
    if (options.waiting || !(await showPast(listing)) || url) return;
    console.log("\nServing these pages, and older ones. Press Ctrl+C to stop.");
    await untilInterrupted();
  });
}
