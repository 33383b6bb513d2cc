import { resolve } from "node:path";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { z } from "zod";
import { checkOptions, text, webUrl } from "../check-options.js";
import { invalidOption } from "../errors.js";
import { calculateTool } from "./calculate.js";
import { commandTools } from "./commands.js";
import { fileTools } from "./files/tools.js";
import { searchTool, webTools } from "./web/tools.js";

export interface BuiltinToolsOptions {
  /** The folder that file and code tools work in. Required with `dangerous`. */
  workspaceRoot?: string;
  /** Adds the tools that reach files, the network or a shell. */
  dangerous?: boolean;
  /** The public hosts that `fetch_url`, `download` and commands may reach. `*` is for the first two only. */
  allowedDomains?: readonly string[];
  /** Exact hosts, with a port if you like, that the first two may reach at a private address. Commands may if `allowedDomains` names the host too. */
  privateHosts?: readonly string[];
  /** More files and folders that commands may read. */
  readOnly?: readonly string[];
  /** A SearXNG server. Adds `web_search`. */
  searchUrl?: string;
}

const optionsSchema = z
  .strictObject({
    workspaceRoot: text("a folder's path"),
    dangerous: z.boolean(),
    allowedDomains: z.array(z.string()),
    privateHosts: z.array(z.string()),
    readOnly: z.array(text("a path")),
    searchUrl: webUrl(),
  })
  .partial();

/**
 * Ready-made tools, each carrying its policy. Without `dangerous`, only `calculate`.
 *
 * ```ts
 * const tools = builtinTools({ workspaceRoot: "./workspace", dangerous: true });
 * ```
 */
export function builtinTools(options: BuiltinToolsOptions = {}): StructuredToolInterface[] {
  checkOptions("builtinTools", optionsSchema, options);
  const { workspaceRoot, dangerous, allowedDomains, privateHosts, readOnly, searchUrl } = options;
  if (!dangerous) return [calculateTool()];
  if (!workspaceRoot) throw invalidOption("builtinTools: dangerous tools need a workspaceRoot.");
  const root = resolve(workspaceRoot);
  const hosts = {
    ...(allowedDomains?.length ? { allowedDomains } : {}),
    ...(privateHosts?.length ? { privateHosts } : {}),
  };
  return [
    calculateTool(),
    ...fileTools(root),
    ...webTools(root, hosts),
    ...(searchUrl ? [searchTool(new URL(searchUrl))] : []),
    // A command can send anything by any method, so it gets only the hosts that are named.
    ...commandTools(root, {
      readOnly,
      allowedDomains: allowedDomains?.filter((domain) => domain !== "*"),
      privateHosts: privateHosts?.filter((host) => allowedDomains?.includes(host.replace(/:\d+$/, ""))),
    }),
  ];
}
