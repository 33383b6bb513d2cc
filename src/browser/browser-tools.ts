import { resolve } from "node:path";
import type { StructuredToolInterface } from "@langchain/core/tools";
import type { Page } from "playwright-core";
import { z } from "zod";
import { checkOptions, text } from "../check-options.js";
import { invalidOption } from "../errors.js";
import type { Hosts } from "../policy/index.js";
import { HOST_OPTIONS } from "../tools/checks.js";
import { ALLOWED_REQUESTS, type AllowedRequest } from "./effects/permits.js";
import { sendTool } from "./effects/send-tool.js";
import { transferTools } from "./file-tools.js";
import { guardsOf } from "./guarded-page.js";
import { pageTools } from "./page-tools.js";
import { Tab } from "./tab.js";

export interface BrowserToolsOptions extends Hosts {
  /** From `guardedPage`. */
  page: Page;
  /** The folder for uploads and downloads. Adds `browser_upload` and `browser_download`. */
  workspaceRoot?: string;
  /** The names of the seal's secrets that `browser_type` may type. */
  secrets?: readonly string[];
  /** Requests that are sent at once, with no `browser_send`, such as a search or a heartbeat. */
  allowedRequests?: readonly AllowedRequest[];
}

const OPTIONS = HOST_OPTIONS.extend({
  page: z.unknown().optional(),
  workspaceRoot: text("a folder's path").optional(),
  secrets: z.array(z.string()).default([]),
  allowedRequests: ALLOWED_REQUESTS.default([]),
});

/**
 * Tools that browse with `page`, each carrying its policy.
 *
 * ```ts
 * const tools = browserTools({ page: await guardedPage(browser), allowedDomains: ["*.example.com"] });
 * ```
 */
export function browserTools(options: BrowserToolsOptions): StructuredToolInterface[] {
  const checked = checkOptions("browserTools", OPTIONS, options);
  const { allowedDomains = [], privateHosts = [], workspaceRoot, secrets } = checked;
  if (allowedDomains.length + privateHosts.length === 0) {
    throw invalidOption(
      'browserTools: List the hosts to reach in allowedDomains. ["*"] allows any public host.',
    );
  }
  const reach = {
    urls: ["url"],
    ...(allowedDomains.length > 0 && { allowedDomains }),
    ...(privateHosts.length > 0 && { privateHosts }),
  };
  const { fence, outbox } = guardsOf(options.page);
  outbox.allowed = checked.allowedRequests;
  fence.allow(reach);
  const tab = new Tab(options.page, fence, outbox);
  return [
    ...pageTools(tab, reach, secrets),
    sendTool(outbox, (call) => tab.afterwards(call)),
    ...(workspaceRoot ? transferTools(tab, reach, resolve(workspaceRoot)) : []),
  ];
}
