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
const JSON_VALUE = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][\d.eE+-]*/g;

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

/** Masks a password wherever it stands, but not digits that are part of a longer number. */
function withoutPasswords(text: string, { passwords }: Masking): string {
  // Its first letters were reported too, so the longest goes first.
  return [...passwords]
    .filter(({ length }) => length >= 4)
    .sort((a, b) => b.length - a.length)
    .flatMap((password): (string | RegExp)[] =>
      /^\d+$/.test(password)
        ? [new RegExp(`(?<!\\d)${password}(?!\\d)`, "g")]
        : [password, JSON.stringify(password).slice(1, -1), encodeURIComponent(password.toWellFormed())],
    )
    .reduce<string>((masked, password) => masked.replaceAll(password, MASK), text);
}

/** Each value is cut by itself, so that a long one cannot push the next out of sight. */
function shownValue(value: string, masking: Masking): string {
  if (masking.passwords.has(value)) return MASK;
  return shortened(withoutPasswords(withoutSecrets(value, masking), masking), MAX_VALUE);
}

function shownQuery(query: string, masking: Masking): string {
  return query.replace(/=([^&]*)/g, (whole, written: string) => {
    const value = new URLSearchParams(`v=${written}`).get("v") ?? "";
    const shown = shownValue(value, masking);
    return shown === value ? whole : `=${shown.replace(/[%&+]/g, encodeURIComponent)}`;
  });
}

function shownJson(text: string, masking: Masking): string {
  return text.replace(JSON_VALUE, (written) => {
    if (!written.startsWith('"'))
      return written.length >= 4 && masking.passwords.has(written) ? MASK : written;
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

/** Files share their field, as in a reading. */
function fieldLine([name, value]: Field, fields: Field[]): string {
  if (typeof value === "string") return `${name}=${value}`;
  const files = fields.flatMap(([key, file]) =>
    key === name && typeof file !== "string" ? [file.name] : [],
  );
  return `${name}=${files.join(", ")}`;
}

/** The fields as `name=value`: a GET's query, or a body that is a form's or JSON. */
export async function fieldsOf(request: Outgoing): Promise<string[]> {
  if (request.method === "GET") return [...new URL(request.url).searchParams].map((field) => field.join("="));
  const json = parsedJson(String(request.body));
  const fields = json === undefined ? await formFields(request) : jsonFields(json);
  return fields?.map((field) => fieldLine(field, fields)) ?? [];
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
  return withoutPasswords(text, masking);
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
