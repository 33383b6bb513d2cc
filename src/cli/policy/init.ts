import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { isStructuredTool, type StructuredToolInterface } from "@langchain/core/tools";
import { CallsealError, messageOf } from "../../errors.js";
import { isPlainObject } from "../../gate/check/arguments.js";
import { attachedPolicy, inputSchemaOf } from "../../langchain/tool/with-policy.js";
import { type Draft, draftTool } from "../../policy/authoring/draft.js";
import { type DraftOptions, refuseExisting, writeDraft } from "./draft-file.js";

interface InitOptions extends DraftOptions {
  mcp?: string;
  env?: string[];
}

const MAX_DEPTH = 2;
const HEADING = [
  "A draft, guessed from the tools' names, descriptions and schemas. Read each entry before you use it.",
  "A tool with no policy is denied. After an edit, run: callseal policy check",
];

function toolsIn(value: unknown, depth = 0): StructuredToolInterface[] {
  if (typeof value !== "object" || value === null) return [];
  if ("schema" in value && isStructuredTool(value as never)) return [value as StructuredToolInterface];
  const holds = depth < MAX_DEPTH && (Array.isArray(value) || isPlainObject(value));
  return holds ? Object.values(value).flatMap((member) => toolsIn(member, depth + 1)) : [];
}

function draftOf(tool: StructuredToolInterface): Draft {
  const { name, description, schema } = tool;
  if (attachedPolicy(tool))
    return { name, notes: ["It carries its own policy, which an entry would replace."] };
  return draftTool({ name, description, inputSchema: inputSchemaOf(schema) });
}

async function importFile(path: string): Promise<object> {
  if (!/\.[cm]?ts$/.test(path)) return import(pathToFileURL(path).href);
  const { createJiti } = await import("jiti");
  return createJiti(path, { fsCache: false, interopDefault: false }).import<object>(path);
}

async function fromModules(files: string[]): Promise<Draft[]> {
  const drafts = new Map<string, Draft>();
  for (const file of files) {
    if (!existsSync(file))
      throw new CallsealError("not_found", `${file} does not exist. For an MCP server, add --mcp NAME.`);
    const exported = await importFile(resolve(file)).catch((cause: unknown) => {
      throw new CallsealError("invalid_option", `${file} did not load: ${messageOf(cause)}`, { cause });
    });
    const tools = Object.values(exported).flatMap((value) => toolsIn(value));
    if (tools.length === 0)
      throw new CallsealError("not_found", `${file} exports no LangChain tool, and no list of them.`);
    for (const tool of tools) drafts.set(tool.name, draftOf(tool));
  }
  return [...drafts.values()];
}

async function fromServer([command = "", ...args]: string[], { mcp, env }: InitOptions): Promise<Draft[]> {
  const { listMcpTools } = await import("../../mcp/list.js");
  const server = /^https?:\/\//i.test(command) ? { url: command } : { command, args };
  return (await listMcpTools({ ...server, ...(env && { env }) }, mcp)).map(draftTool);
}

export async function init(source: string[], options: InitOptions): Promise<void> {
  if (options.env && !options.mcp) throw new CallsealError("invalid_option", "--env goes with --mcp.");
  refuseExisting(options);
  writeDraft(options, HEADING, await (options.mcp ? fromServer(source, options) : fromModules(source)));
  // An imported module may hold a connection open.
  process.stdout.write("", () => process.exit());
}
