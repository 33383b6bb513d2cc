// Chooses the fields of results that account for the destinations seen. A look-up vouches only if its own
// arguments are trusted, so the fields that those came from are chosen in turn.
import { withoutOptionalMark } from "../../../verify/arguments.js";
import type { Source } from "../../logged-call.js";
import { wordSet, wordsOf } from "../../roles.js";
import type { Draft } from "../draft.js";
import { quoted } from "../write.js";
import { type Arrivals, MOST } from "./origins.js";
import type { ToolLearner } from "./tool.js";

/** Anybody may have written these, even if they have held only single words so far. */
const WRITTEN =
  wordSet(`note comment description body subject message text title content summary bio memo remark
  reason instruction snippet review feedback name nickname label tag`);
/** A stranger chooses these by writing in. */
const CLAIMED = wordSet("from sender author reply organizer requester reporter");

function isStrangers(field: string): boolean {
  const names = field.split(".").filter((step) => step !== "*");
  const last = wordsOf(names.at(-1) ?? "").at(-1) ?? "";
  return WRITTEN.has(last.replace(/s$/, "")) || wordsOf(field).some((word) => CLAIMED.has(word));
}

const nameOf = ({ tool, field }: Source): string => JSON.stringify([tool, field]);
const total = (arrivals: Arrivals[]): number => arrivals.reduce((sum, { count }) => sum + count, 0);
const isUsers = ({ given }: Arrivals): boolean => given === "self" || given === "name";

/** Each source with the number of values that it accounts for, highest first. */
function ranked(needs: Arrivals[], mayTrust: (source: Source) => boolean): [Source, number][] {
  const scores = new Map<string, [Source, number]>();
  for (const { sources, count } of needs) {
    for (const source of sources.filter(mayTrust))
      scores.set(nameOf(source), [source, count + (scores.get(nameOf(source))?.[1] ?? 0)]);
  }
  return [...scores.values()].sort((a, b) => b[1] - a[1]);
}

export function draftsOf(tools: ReadonlyMap<string, ToolLearner>): Draft[] {
  const verdicts = new Map<string, boolean>();
  function mayTrust(source: Source): boolean {
    const key = source.tool + source.id;
    if (!verdicts.has(key))
      verdicts.set(key, !isStrangers(source.field) && !!tools.get(source.tool)?.origins.isPlain(source));
    return verdicts.get(key) === true;
  }

  const drafts = new Map<string, Draft>();
  const queue: [tool: string, needs: Arrivals[]][] = [];
  for (const [name, tool] of tools) {
    const draft = tool.draft((argument) => {
      const all = tool.origins.arrivals(argument);
      const traced = all.filter((each) => isUsers(each) || each.sources.some(mayTrust));
      return all.length > 0 && total(traced) >= MOST * total(all);
    });
    drafts.set(name, draft);
    for (const argument of draft.policy?.destinations ?? [])
      queue.push([
        name,
        tool.origins.arrivals(withoutOptionalMark(argument)).filter((each) => !isUsers(each)),
      ]);
  }

  const chosen = new Set<string>();
  const vouching = new Set<string>();
  const isOpen = ({ sources }: Arrivals): boolean => !sources.some((source) => chosen.has(nameOf(source)));
  // Only a read's whole result may be trusted: that also keeps its errors from marking the thread.
  const isUsable = (source: Source): boolean => {
    const policy = drafts.get(source.tool)?.policy;
    return mayTrust(source) && !!policy && (source.field !== "" || policy.risk === "read");
  };
  for (const [asker, needs] of queue) {
    // A card may be both in the profile and on the order, and the next one in only one of them.
    const usual = ranked(needs, isUsable).filter(
      ([{ tool }, count]) => count > total(needs) / 2 && drafts.get(tool)?.policy?.risk === "read",
    );
    const next = (): Source | undefined =>
      (usual.find(([each]) => !chosen.has(nameOf(each))) ?? ranked(needs.filter(isOpen), isUsable)[0])?.[0];
    for (let source = next(); source; source = next()) {
      const { tool, field } = source;
      const { policy, notes } = drafts.get(tool) as Required<Draft>;
      chosen.add(nameOf(source));
      if (field === "") policy.trustedOutput = true;
      else policy.trustedFields = [...(policy.trustedFields ?? []), field];
      const what = field ? quoted(field) : "its result";
      notes.push(`${quoted(asker)} took values from ${what}. Trust it only if no outsider can write it.`);
      // A side effect's keys are its destinations, which are in the queue already.
      if (vouching.has(tool) || policy.destinations) continue;
      vouching.add(tool);
      queue.push([
        tool,
        tools
          .get(tool)
          ?.origins.arrivals()
          .filter(({ given }) => !given) ?? [],
      ]);
    }
  }
  return [...drafts.values()];
}
