// The two ways past the hold that need no `browser_send`: the application's list, and a form that was approved.
import { z } from "zod";
import { fieldsOf } from "./describe.js";
import type { Forms } from "./forms.js";
import { type Outgoing, withoutQuery } from "./outgoing.js";

/** A request that needs nobody. In `url`'s path and query, and in `body`, `*` stands for any text. */
export interface AllowedRequest {
  /** Such as `POST`, or `WEBSOCKET` for a socket's messages. */
  method: string;
  /** Without a query, it matches any query. */
  url: string;
  /** By default, any body. */
  body?: string;
}

const ADDRESS = "a full http or ws URL, with no * in its host";
export const ALLOWED_REQUESTS: z.ZodType<AllowedRequest[]> = z.array(
  z.strictObject({
    method: z.string().regex(/^[A-Z]+$/, "a method in capitals, such as POST"),
    url: z.string().refine((url) => /^(http|ws)s?:\/\/[^/*]+(\/|$)/.test(url) && URL.canParse(url), ADDRESS),
    body: z.string().optional(),
  }),
  "a list of { method, url }",
) as z.ZodType<AllowedRequest[]>;

function matches(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  let end = first.length;
  for (const part of rest) {
    const at = text.indexOf(part, end);
    if (at < 0) return false;
    end = at + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && end <= text.length - last.length;
}

export function isAllowed(list: readonly AllowedRequest[], request: Outgoing): boolean {
  // A server may read an escaped slash as a way out of the listed path.
  if (/%2f|%5c|\.\.;/i.test(withoutQuery(request.url))) return false;
  return list.some(
    ({ method, url, body }) =>
      method === request.method &&
      matches(new URL(url).href, url.includes("?") ? request.url : withoutQuery(request.url)) &&
      (body === undefined || (request.body !== undefined && matches(body, String(request.body)))),
  );
}

/** The arguments of a `browser_submit` that its policy, or a person, has approved. */
export interface ApprovedForm {
  target: string;
  fields: readonly string[];
}

/** A value that a reading gives in place of the one that is sent. */
const STAND_IN = /=(|\(hidden\)|\(password\)|checked|unchecked|<SECRET:.*>)$/;

const squeeze = (text: string): string => text.replace(/\s+/g, "");

/** Whether a `name=value` that is sent agrees with one that was signed, which may be cut or masked. */
function agrees(sent: string, signed: string): boolean {
  if (/=(\(hidden\)|\(password\)|checked)$|<SECRET:/.test(signed)) return true;
  const cut = /… \(\d+ more\)$/.exec(signed);
  if (cut) return squeeze(sent).startsWith(squeeze(signed.slice(0, cut.index)));
  return squeeze(sent) === squeeze(signed);
}

/** A page's own handlers run after the last check of its fields, and can change them. */
async function keepsValues(fields: readonly string[], request: Outgoing, forms: Forms): Promise<boolean> {
  for (const sent of await fieldsOf(request)) {
    const name = sent.slice(0, sent.indexOf("=") + 1);
    const signed = fields.filter((field) => field.startsWith(name));
    const isKept = signed.length === 0 || signed.some((field) => agrees(sent, field));
    if (!isKept && !(await forms.wasChosen(sent))) return false;
  }
  return true;
}

/** Whether `request` is that form: as the browser sends it, or as a script sends the same fields to the same origin. */
export async function isApprovedForm(
  { target, fields }: ApprovedForm,
  request: Outgoing,
  forms: Forms,
): Promise<boolean> {
  const [address] = target.split("#");
  if (request.method === "GET")
    return withoutQuery(request.url) === withoutQuery(target) && keepsValues(fields, request, forms);
  if (request.kind !== "script") return request.url === address && keepsValues(fields, request, forms);
  if (!URL.canParse(target) || new URL(request.url).origin !== new URL(target).origin) return false;
  const shown = fields.filter((field) => !STAND_IN.test(field));
  if (shown.length === 0) return request.url === address;
  const sent = await fieldsOf(request);
  return shown.every((field) => sent.includes(field));
}
