import type { Context } from "hono";
import { CallsealError } from "../../errors.js";

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

const PAGE_HEADERS = {
  "content-security-policy": CONTENT_SECURITY_POLICY,
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "same-origin",
};

/** The frame of a page. It holds nothing from the request: the page's script fetches what it shows. */
export function pageShell(context: Context, page: string, title: string, styles = "style"): Response {
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${title} · callseal</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="../assets/${styles}.css">
<script type="module" src="../assets/${page}.page.js"></script>
</head>
<body><main id="app"></main><noscript>Passkeys need JavaScript.</noscript></body>
</html>`;
  return context.html(html, 200, PAGE_HEADERS);
}

export async function asset(context: Context, name: string): Promise<Response> {
  const text = (await import("./assets.js")).ASSETS.get(name);
  if (text === undefined) throw new CallsealError("not_found", "There is no such file.");
  const type = name.endsWith(".css") ? "text/css" : "text/javascript";
  return context.body(text, 200, { "content-type": `${type}; charset=utf-8` });
}
