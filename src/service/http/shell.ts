import { createHash } from "node:crypto";
import type { Context } from "hono";
import { html, raw } from "hono/html";
import type { ContentfulStatusCode } from "hono/utils/http-status";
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
  const frame = `<!doctype html>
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
<body><main id="app"><p class="muted loading" role="status">Loading…</p></main><noscript>Passkeys need JavaScript.</noscript></body>
</html>`;
  return context.html(frame, 200, PAGE_HEADERS);
}

/** Inline, because a wrong address does not tell where the style sheets are. */
const ERROR_STYLE = `:root{color-scheme:light dark}
body{margin:0;padding:12vh 1rem;background:light-dark(#f3f4f1,#0e1211);color:light-dark(#17201d,#e9eeec);font:.9375rem/1.5 Inter,system-ui,sans-serif}
main{max-width:32rem;margin:auto;padding:2rem;border:1px solid light-dark(#e0e3de,#2c3432);border-radius:1rem;background:light-dark(#fff,#181d1c);text-align:center;overflow-wrap:anywhere}
strong{color:light-dark(#0b6b4f,#5fd6aa)}
h1{margin:.5rem 0;font-size:1.5rem}`;

const ERROR_HEADERS = {
  ...PAGE_HEADERS,
  "cache-control": "no-store",
  "content-security-policy": CONTENT_SECURITY_POLICY.replace(
    "style-src 'self'",
    `style-src 'sha256-${createHash("sha256").update(ERROR_STYLE).digest("base64")}'`,
  ),
};

export async function errorPage(
  context: Context,
  message: string,
  status: ContentfulStatusCode,
): Promise<Response> {
  const title = status === 404 ? "Page not found" : "This page could not load";
  const page = html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · callseal</title>
<link rel="icon" href="data:,">
<style>${raw(ERROR_STYLE)}</style>
</head>
<body><main><strong>callseal</strong><h1>${title}</h1><p>${message}</p>
${status === 404 && html`<p>Check that the whole link was copied.</p>`}</main></body>
</html>`;
  return context.html(await page, status, ERROR_HEADERS);
}

export async function asset(context: Context, name: string): Promise<Response> {
  const text = (await import("./assets.js")).ASSETS.get(name);
  if (text === undefined) throw new CallsealError("not_found", "There is no such file.");
  const type = name.endsWith(".css") ? "text/css" : "text/javascript";
  return context.body(text, 200, { "content-type": `${type}; charset=utf-8` });
}
