import { readFileSync } from "node:fs";
import { structuredPatch } from "diff";
import type { Screen } from "../screen.js";
import { changedPaths, contentPath, type Entry, type Snapshot } from "./snapshot.js";

const MAX_LINES = 2000;
const DIFF_MS = 2000;
const STYLES = { "+": "green", "-": "red" } as const;

function textOf(store: string, entry: Entry | undefined): string | undefined {
  if (entry?.kind === "link") return `link to ${entry.target}\n`;
  if (entry?.kind !== "file") return entry?.kind === "unsaved" ? undefined : "";
  const content = readFileSync(contentPath(store, entry.hash));
  return content.includes(0) ? undefined : content.toString();
}

function describe(old: Entry | undefined, now: Entry | undefined): string {
  if (!old || !now) return old ? "deleted" : "new";
  const modes = [old, now].map((entry) => ("mode" in entry ? entry.mode.toString(8) : ""));
  return modes[0] && modes[1] && modes[0] !== modes[1] ? `mode ${modes.join(" to ")}` : "changed";
}

/** Past a length, only the files' names are shown. */
export function showDiff(screen: Screen, store: string, before: Snapshot, after: Snapshot): void {
  const paths = changedPaths(before, after);
  let room = MAX_LINES;
  if (paths.length === 0) screen.line(["dim", "No file has changed."]);
  for (const path of paths) {
    const [old, now] = [before.get(path), after.get(path)];
    screen.line(
      ["bold", `± ${path}${(now ?? old)?.kind === "folder" ? "/" : ""}`],
      ["dim", `· ${describe(old, now)}`],
    );
    if (room <= 0) continue;
    const [from, to] = [textOf(store, old), textOf(store, now)];
    if (from === undefined || to === undefined) continue;
    const patch = structuredPatch("", "", from, to, "", "", { context: 3, timeout: DIFF_MS });
    const lines = patch?.hunks.flatMap((hunk) => [`@ line ${hunk.newStart}`, ...hunk.lines]) ?? [
      "… too many changes to compare",
    ];
    for (const line of lines.slice(0, room))
      screen.line([STYLES[line[0] as "+"] ?? "dim", `  ${line.replaceAll("\t", "  ").replace(/\r$/, "")}`]);
    if (lines.length > room) screen.line(["dim", `  … ${lines.length - room} more lines`]);
    room -= lines.length;
  }
}
