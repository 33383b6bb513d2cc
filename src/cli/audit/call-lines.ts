// Calls as lines of text, for the terminal and the timeline.
import { once } from "node:events";
import type { ActivityFilter, CallLife, CallState } from "../../service/activity/views.js";
import { CALL_STATES, describeApproval } from "../../service/activity/words.js";
import { printable, printableJson } from "../../visible.js";

export interface ListOptions extends Omit<ActivityFilter, "state"> {
  outcome?: CallState;
  json?: boolean;
}

const MAX_ARGUMENTS_LENGTH = 120;
const MAX_VALUE_LENGTH = 60;
/** A longer cell pushes its own line along, and no other. */
const MAX_COLUMN_WIDTH = 48;

export function filterOf({
  from,
  to,
  agent,
  thread,
  user,
  tool,
  outcome,
  approver,
}: ListOptions): ActivityFilter {
  return { from, to, agent, thread, user, tool, state: outcome, approver };
}

export const utcTime = (at: number): string => new Date(at).toISOString().slice(0, 19).replace("T", " ");

const cut = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).replace(/\p{Cs}$/u, "")}…` : text;

/** Values are JSON, so that one cannot pose as a further argument. */
export function argumentsLine(args: CallLife["args"]): string {
  if (!args) return "(arguments not kept)";
  const pairs = Object.entries(args).map(
    ([name, value]) =>
      `${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}=${cut(JSON.stringify(value), MAX_VALUE_LENGTH)}`,
  );
  return printable(cut(pairs.join(" "), MAX_ARGUMENTS_LENGTH));
}

/** What ran and what was refused, even if none, and then each other state that occurs. */
export function countsOf(calls: readonly CallLife[]): { state: CallState; count: number }[] {
  const always: CallState[] = ["ran", "refused"];
  return [...new Set([...always, ...(Object.keys(CALL_STATES) as CallState[])])]
    .map((state) => ({ state, count: calls.filter((call) => call.state === state).length }))
    .filter(({ state, count }) => count > 0 || always.includes(state));
}

export async function printLine(line: string): Promise<void> {
  if (!process.stdout.write(`${line}\n`)) await once(process.stdout, "drain");
}

function tableOf(calls: readonly CallLife[]): string[] {
  const differs = (key: "agent" | "thread"): boolean => calls.some((call) => call[key] !== calls[0]?.[key]);
  const [manyAgents, manyThreads] = [differs("agent"), differs("thread")];
  const columns = Object.entries<(call: CallLife) => string | undefined>({
    "TIME (UTC)": ({ at }) => utcTime(at),
    AGENT: ({ agent }) => (manyAgents ? agent : undefined),
    THREAD: ({ thread }) => (manyThreads ? thread : undefined),
    USER: ({ user }) => user,
    OUTCOME: ({ state }) => CALL_STATES[state].label,
    CALL: ({ tool, args }) => `${tool} ${argumentsLine(args)}`,
    APPROVAL: describeApproval,
    REASON: ({ reason }) => reason,
  })
    .filter(([, cellOf]) => calls.some(cellOf))
    .map(([heading, cellOf]) => {
      const cells = [heading, ...calls.map((call) => printable(cellOf(call) || "-", 500))];
      const widest = cells.reduce((most, { length }) => Math.max(most, length), 0);
      return cells.map((cell) => cell.padEnd(Math.min(widest, MAX_COLUMN_WIDTH)));
    });
  return (columns[0] ?? []).map((_, row) =>
    columns
      .map((cells) => cells[row])
      .join("  ")
      .trimEnd(),
  );
}

export async function printCalls(calls: readonly CallLife[], { json }: ListOptions): Promise<void> {
  if (json) {
    for (const call of calls) await printLine(printableJson(JSON.stringify(call)));
    return;
  }
  if (calls.length === 0) return printLine("No calls match.");
  for (const line of tableOf(calls)) await printLine(line);
  const counts = countsOf(calls).map(({ state, count }) => `${CALL_STATES[state].label}: ${count}.`);
  await printLine(`\nCalls: ${calls.length}. ${counts.join(" ")}`);
}
