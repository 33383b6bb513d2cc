import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { builtFile } from "../../built-file.js";
import { decodeAll } from "../text.js";

const TEXT_TYPE = /^(text\/|application\/([\w.-]+\+)?(json|xml|javascript|yaml|x-ndjson)\b)/;
const CHARSET = /charset\s*=\s*["']?([\w-]+)/i;
const CHARSET_IN_PAGE = /<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)/i;

/** In a thread of its own, because deeply nested markup takes quadratic time to parse. */
async function htmlAsText(html: string, url: string, signal: AbortSignal | undefined): Promise<string> {
  const worker = new Worker(builtFile("tools/web/html-worker.js"), {
    workerData: { html, url },
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: 1024 },
  });
  try {
    return (await once(worker, "message", signal && { signal }))[0];
  } finally {
    void worker.terminate();
  }
}

export async function readableText(response: Response, signal: AbortSignal | undefined): Promise<string> {
  const type = response.headers.get("content-type")?.toLowerCase() ?? "text/plain";
  if (!TEXT_TYPE.test(type)) {
    await response.body?.cancel();
    throw new Error(`The response is ${type}, not text, so it cannot be read as a page.`);
  }
  const bytes = Buffer.from(await response.arrayBuffer());
  const markup = /html|xml/.test(type) ? bytes.toString("latin1", 0, 2048) : "";
  const decoder = new TextDecoder((CHARSET.exec(type) ?? CHARSET_IN_PAGE.exec(markup))?.[1]);
  const text = decodeAll(decoder, bytes);
  return type.includes("html") ? htmlAsText(text, response.url, signal) : text;
}
