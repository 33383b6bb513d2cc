// A request as the model and the approver read it.
import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { HANDLE_LIKE } from "../../content/secrets/handles.js";
import type { Redactor } from "../../content/secrets/redactor.js";
import { printableLines } from "../../visible.js";
import type { Outgoing } from "./outgoing.js";

const MASK = "***";
const MAX_VALUE = 2000;
const MAX_TEXT = 8000;
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

export interface Masking {
  detector: Redactor;
  passwords: ReadonlySet<string>;
}

type Field = [name: string, value: string | File];

function fingerprint(content: Buffer | string): string {
  return `${Buffer.byteLength(content)} bytes, SHA-256 ${createHash("sha256").update(content).digest("hex")}`;
}

function shortened(text: string, most: number): string {
  if (text.length <= most) return text;
  return `${text.slice(0, most / 2).toWellFormed()}… (cut from ${fingerprint(text)})`;
}

/** Not a handle, which the gate would take for a wish to use the secret. */
function withoutSecrets(text: string, { detector }: Masking): string {
  return detector.text(text).replace(HANDLE_LIKE, MASK);
}

/** Each value is cut by itself, so that a long one cannot push the next out of sight. */
function shownValue(value: string, masking: Masking): string {
  return masking.passwords.has(value) ? MASK : shortened(withoutSecrets(value, masking), MAX_VALUE);
}

function shownQuery(query: string, masking: Masking): string {
  return query.replace(/=([^&]*)/g, (whole, written: string) => {
    const value = new URLSearchParams(`v=${written}`).get("v") ?? "";
    const shown = shownValue(value, masking);
    return shown === value ? whole : `=${shown.replace(/[%&+]/g, encodeURIComponent)}`;
  });
}

function shownJson(text: string, masking: Masking): string {
  return text.replace(JSON_STRING, (written) => {
    const value: string = JSON.parse(written);
    const shown = shownValue(value, masking);
    return shown === value ? written : JSON.stringify(shown);
  });
}

function parsedJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

async function formFields({ body, contentType }: Outgoing): Promise<Field[] | undefined> {
  try {
    const response = new Response(body && new Uint8Array(body), { headers: { "content-type": contentType } });
    return [...(await response.formData())];
  } catch {
    return undefined;
  }
}

function jsonFields(value: unknown, name = ""): Field[] {
  if (typeof value !== "object" || value === null) return [[name, String(value)]];
  return Object.entries(value).flatMap(([key, inner]) =>
    jsonFields(inner, Array.isArray(value) ? name : key),
  );
}

/** The body's fields as `name=value`, if it is a form's or JSON. */
export async function fieldsOf(request: Outgoing): Promise<string[]> {
  const json = parsedJson(String(request.body));
  const fields = json === undefined ? await formFields(request) : jsonFields(json);
  return (fields ?? []).map(([name, value]) => `${name}=${typeof value === "string" ? value : value.name}`);
}

async function shownPart([name, value]: Field, masking: Masking): Promise<string> {
  if (typeof value === "string")
    return `${JSON.stringify(name)}: ${JSON.stringify(shownValue(value, masking))}`;
  const content = Buffer.from(await value.arrayBuffer());
  return `${JSON.stringify(name)}: (file ${JSON.stringify(value.name)}, ${fingerprint(content)})`;
}

async function shownBody(request: Outgoing, body: Buffer, masking: Masking): Promise<string> {
  const parts = /^multipart\//i.test(request.contentType) && (await formFields(request));
  if (parts) return (await Promise.all(parts.map((part) => shownPart(part, masking)))).join("\n");
  if (!isUtf8(body) || body.includes(0)) return `(binary, ${fingerprint(body)})`;
  const text = String(body);
  if (parsedJson(text) !== undefined) return shownJson(text, masking);
  if (/urlencoded/i.test(request.contentType)) return shownQuery(text, masking);
  // With no values to compare, a password is masked wherever it stands. Its first letters were reported too.
  const passwords = [...masking.passwords]
    .filter(({ length }) => length >= 4)
    .sort((a, b) => b.length - a.length);
  return passwords
    .flatMap((password) => [
      password,
      JSON.stringify(password).slice(1, -1),
      encodeURIComponent(password.toWellFormed()),
    ])
    .reduce((masked, password) => masked.replaceAll(password, MASK), text);
}

export async function describe(
  request: Outgoing,
  body: Buffer,
  masking: Masking,
): Promise<{ method: string; url: string; body: string }> {
  const finish = (text: string): string => shortened(printableLines(withoutSecrets(text, masking)), MAX_TEXT);
  return {
    method: request.method,
    url: finish(request.url.replace(/\?.*/s, (query) => shownQuery(query, masking))),
    body: finish(await shownBody(request, body, masking)),
  };
}
