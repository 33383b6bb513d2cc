import type { StructuredToolInterface } from "@langchain/core/tools";
import { z } from "zod";
import type { Hosts } from "../../policy/index.js";
import { builtin, offsetField, pathField } from "../builtin.js";
import { page } from "../text.js";
import { download, get } from "./download.js";
import { readableText } from "./readable.js";

const urlField = z.string().describe("A full http or https URL");

export function webTools(workspaceRoot: string, hosts: Hosts): StructuredToolInterface[] {
  const listed = Object.values(hosts).flat();
  const reach = listed.length > 0 ? { urls: ["url"], ...hosts } : {};
  return [
    builtin({
      name: "fetch_url",
      description: "Reads a web page, JSON or other text from an allowed domain. Long text comes in pages.",
      args: { url: urlField, offset: offsetField },
      policy: { risk: "network", idempotent: true, parallelSafe: true, ...reach },
      async run({ url, offset }, call) {
        const text = Buffer.from(await readableText(await get(url, call), call.signal));
        return page({ size: text.length, read: (start, end) => text.subarray(start, end) }, offset, call);
      },
    }),
    builtin({
      name: "download",
      description: "Saves a file from an allowed domain in the workspace, replacing any file at that path.",
      args: { url: urlField, path: pathField },
      policy: { risk: "write", paths: ["path"], workspaceRoot, timeoutMs: 300_000, ...reach },
      run: ({ url, path }, call) => download(url, path, call),
    }),
  ];
}

const searchReply = z.object({
  results: z.array(
    z.object({ title: z.string().nullish(), url: z.string().nullish(), content: z.string().nullish() }),
  ),
});

export function searchTool(endpoint: URL): StructuredToolInterface {
  // The application chose this host, so it may be private. No other host is reachable.
  const port = endpoint.port || (endpoint.protocol === "https:" ? 443 : 80);
  const only = { allowedDomains: [], privateHosts: [`${endpoint.hostname}:${port}`] };
  return builtin({
    name: "web_search",
    description: "Searches the web. Gives each result's title, URL and an excerpt.",
    args: { query: z.string().min(1).max(1000), limit: z.int().min(1).max(30).default(8) },
    policy: { risk: "network", idempotent: true, parallelSafe: true },
    async run({ query, limit }, call) {
      const url = new URL(endpoint);
      url.pathname = url.pathname.replace(/(\/search)?\/?$/, "/search");
      url.searchParams.set("q", query);
      url.searchParams.set("format", "json");
      const text = await (await get(url, call, only)).text();
      try {
        return JSON.stringify(searchReply.parse(JSON.parse(text)).results.slice(0, limit));
      } catch {
        throw new Error("The endpoint did not answer with SearXNG's JSON.");
      }
    },
  });
}
