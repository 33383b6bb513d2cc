// Runs in the child: loads the module and turns each request into a bounded reply.
import { pathToFileURL } from "node:url";
import { textBudget } from "../../content/bound.js";
import { mapContentText, toContent } from "../content.js";
import type { IsolatedContext } from "../job.js";
import { decodeRequest, encodeReply, maxReplyBytes } from "./protocol.js";

type ToolFunction = (args: unknown, context: IsolatedContext) => unknown;

const TYPESCRIPT = /\.[cm]?tsx?$/;
const MAX_LOAD_ERROR_BYTES = 4000;

async function importModule(file: string): Promise<{ default?: unknown }> {
  if (!TYPESCRIPT.test(file)) return import(pathToFileURL(file).href);
  const { createJiti } = await import("jiti");
  // Its cache may be in a shared temporary folder, where others could plant code.
  return createJiti(file, { fsCache: false }).import(file);
}

export async function loadTool(file: string): Promise<ToolFunction> {
  const { default: exported } = await importModule(file);
  // CommonJS that was compiled from a module keeps its default export one level down.
  const tool: unknown = typeof exported === "function" ? exported : Object(exported).default;
  if (typeof tool === "function") return tool as ToolFunction;
  throw new TypeError(`${file} needs a default export that is a function.`);
}

export function encodeError(error: unknown, maxBytes = MAX_LOAD_ERROR_BYTES): string {
  const { code, status } = Object(error);
  return encodeReply({
    error: textBudget(maxBytes)(String(error)),
    code: typeof code === "string" ? code : undefined,
    status: typeof status === "number" ? status : undefined,
  });
}

export async function answer(tool: ToolFunction, message: string): Promise<string> {
  const request = decodeRequest(message);
  const { args, workspaceRoot, protectedPaths, maxOutputBytes } = request;
  try {
    const content = toContent(await tool(args, { workspaceRoot, protectedPaths }));
    const reply = encodeReply({ content: mapContentText(content, textBudget(maxOutputBytes)) });
    if (Buffer.byteLength(reply) <= maxReplyBytes(request)) return reply;
    return encodeReply({
      content: `[The tool finished, but its result is over ${maxReplyBytes(request)} bytes.]`,
    });
  } catch (error) {
    return encodeError(error, maxOutputBytes);
  }
}
