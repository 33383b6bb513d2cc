// The file format of pinned tools, and how two sets of them differ.
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { z } from "zod";
import { CallsealError, messageOf } from "../errors.js";
import { canonicalJson } from "../verify/canonical.js";
import { parseStrictJson } from "../verify/strict-json.js";
import type { McpToolInfo } from "./open.js";

/** By the tool's full name, `server_tool`. */
export type Pins = ReadonlyMap<string, McpToolInfo>;

export interface Change {
  name: string;
  before: McpToolInfo | undefined;
  after: McpToolInfo | undefined;
}

const MAX_FILE_BYTES = 50_000_000;
const jsonObject = z.record(z.string(), z.unknown());
const pinFile = z.strictObject({
  version: z.literal(1, "This callseal reads only version 1"),
  tools: z.array(
    z.strictObject({
      name: z.string(),
      description: z.string(),
      inputSchema: jsonObject,
      annotations: jsonObject,
    }),
  ),
});

export function pinsOf(tools: readonly McpToolInfo[]): Pins {
  return new Map(tools.map((tool) => [tool.name, tool]));
}

function parsePins(bytes: Uint8Array): Pins {
  const content: unknown = parseStrictJson(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  const { error } = pinFile.safeParse(content);
  if (error) throw new Error(z.prettifyError(error));
  const { tools } = content as { tools: McpToolInfo[] };
  const pins = pinsOf(tools);
  if (pins.size < tools.length) throw new Error("it lists a tool twice.");
  return pins;
}

/** A missing file pins nothing. */
export function readPins(file: string): Pins {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats) return new Map();
    if (!stats.isFile()) throw new Error("it is not a file.");
    if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES} bytes.`);
    return parsePins(readFileSync(file));
  } catch (cause) {
    throw new CallsealError("invalid_json", `Cannot read the lock file ${file}: ${messageOf(cause)}`, {
      cause,
    });
  }
}

export function writePins(file: string, pins: Pins): void {
  const tools = [...pins.keys()].sort().map((name) => pins.get(name));
  const bytes = Buffer.from(`${JSON.stringify({ version: 1, tools }, null, 2)}\n`);
  if (bytes.length > MAX_FILE_BYTES) {
    throw new CallsealError("too_large", `The tools' definitions take over ${MAX_FILE_BYTES} bytes.`);
  }
  // What could not be read back must not be stored.
  parsePins(bytes);
  mkdirSync(dirname(file), { recursive: true });
  const draft = `${file}.${randomUUID()}`;
  try {
    writeFileSync(draft, bytes, { flush: true });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

export function changesBetween(old: Pins, current: Pins): Change[] {
  return [...new Set([...old.keys(), ...current.keys()])]
    .sort()
    .map((name) => ({ name, before: old.get(name), after: current.get(name) }))
    .filter(({ before, after }) => canonicalJson(before ?? null) !== canonicalJson(after ?? null));
}
