// Roles, names and states come from Playwright. Its text does not, since that holds hidden text and passwords.
import type { Page } from "playwright-core";
import { frameOf, runIn, visibleFrames, type World } from "../frames.js";
import type { AriaControl, Reading, Snapshot } from "../page-calls.js";

type AriaNode = Omit<AriaControl, "states"> & AriaControl["states"] & { children?: (AriaNode | string)[] };

const CONTROL_ROLES = new Set([
  ..."button link checkbox radio switch slider spinbutton textbox searchbox combobox option".split(" "),
  ..."menuitem menuitemcheckbox menuitemradio tab treeitem".split(" "),
]);
const STATES = ["checked", "disabled", "selected", "expanded", "pressed", "invalid"] as const;
const SNAPSHOT_MS = 10_000;
const ATTEMPTS = 3;

function controlsIn(node: AriaNode | string): AriaControl[] {
  if (typeof node === "string") return [];
  const { role, name, box, children = [] } = node;
  const inner = children.flatMap(controlsIn);
  if (!CONTROL_ROLES.has(role)) return inner;
  const states = Object.fromEntries(STATES.filter((key) => key in node).map((key) => [key, node[key]]));
  return [{ role, name, box, states }, ...inner];
}

/** Takes snapshots until `use` finds one that the page has not moved on from. */
async function withSnapshot<Result>(
  page: Page,
  world: World,
  use: (snapshot: Snapshot) => Promise<Result>,
): Promise<Result> {
  const root = (await frameOf(page, world)).locator(":root");
  for (let attempt = 1; ; attempt++) {
    const nodes = (await root.ariaSnapshotJSON({ boxes: true, timeout: SNAPSHOT_MS })) as AriaNode[];
    const isLast = attempt === ATTEMPTS;
    const result = await use({ controls: nodes.flatMap(controlsIn), roles: [...CONTROL_ROLES], isLast });
    if (result || isLast) return result;
  }
}

/** Tells a world which of its elements are controls. */
export async function takeSnapshot(page: Page, world: World): Promise<void> {
  await withSnapshot(page, world, (snapshot) => runIn(world, "adopt", snapshot));
}

/** The text of the page and its visible frames, and notes on what it leaves out. */
export async function readPage(page: Page): Promise<{ text: string; notes: string[] }> {
  const { worlds, hidden: frames } = await visibleFrames(page);
  const notes: string[] = [];
  const found = await Promise.all(
    worlds.map((world, index) =>
      withSnapshot(page, world, (snapshot) => runIn(world, "read", snapshot)).catch((error) => {
        if (index === 0) throw error;
        notes.push("[A frame is still loading, and is left out.]");
        return undefined;
      }),
    ),
  );
  const readings: Reading[] = found.filter((reading) => reading !== undefined);
  const hidden = readings.reduce((sum, reading) => sum + reading.hidden, 0);
  if (hidden + frames.length > 0)
    notes.push(`[Left out as hidden: ${hidden} pieces of text, ${frames.length} frames.]`);
  const parts = readings.map(({ url, text }, index) => `${index ? "Frame" : "Page"} url: ${url}\n${text}`);
  return { text: parts.join("\n\n").replaceAll("\0", ""), notes };
}
