import type { Call } from "../builtin.js";
import { locateWritable } from "../files/locate.js";
import { replaceFile } from "../files/replace-file.js";
import { type GuardedFetchOptions, guardedFetch } from "./guarded-fetch.js";

const MAX_DOWNLOAD_BYTES = 500_000_000;

export async function get(
  url: string | URL,
  { rule, signal }: Call,
  more?: GuardedFetchOptions,
): Promise<Response> {
  const { allowedDomains, privateHosts, timeoutMs } = rule;
  const response = await guardedFetch(url, { allowedDomains, privateHosts, timeoutMs, signal, ...more });
  if (response.ok) return response;
  await response.body?.cancel();
  throw new Error(`The server answered with status ${response.status}.`);
}

export async function download(
  url: string,
  path: string,
  call: Call,
  headers: Record<string, string> = {},
): Promise<string> {
  const location = locateWritable(path, call.rule);
  const { body } = await get(url, call, { headers, maxBytes: MAX_DOWNLOAD_BYTES });
  try {
    return `Saved ${await replaceFile(location, body ?? "", call.signal)} bytes.`;
  } finally {
    await body?.cancel().catch(() => {});
  }
}
