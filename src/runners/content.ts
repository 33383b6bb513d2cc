// What a model reads of a tool's result. Children load this too, so it imports nothing.

export type Content = string | Record<string, unknown>[];

export function isBlockList(value: unknown): value is Record<string, unknown>[] {
  return (
    Array.isArray(value) && value.every((item) => typeof item === "object" && item !== null && "type" in item)
  );
}

export function toContent(value: unknown): Content {
  if (typeof value === "string" || isBlockList(value)) return value;
  try {
    return JSON.stringify(value) ?? "";
  } catch {
    return String(value);
  }
}

type Change = (text: string) => string;

const TEXT_FIELDS = ["title", "context", "description", "text"];
/** Where a search result, a document, a resource or a wrapped block keeps its text. */
const INNER_FIELDS = ["content", "source", "document", "resource", "value"];
const MAX_DEPTH = 6;

function mapInner(part: unknown, change: Change, depth: number): unknown {
  if (typeof part === "string") return change(part);
  if (typeof part !== "object" || part === null || ArrayBuffer.isView(part) || depth > MAX_DEPTH) return part;
  if (Array.isArray(part)) return part.map((item) => mapInner(item, change, depth + 1));
  const block: Record<string, unknown> = { ...part };
  // `data` is base64 everywhere but in a document's plain-text source.
  for (const field of block.type === "text" ? [...TEXT_FIELDS, "data"] : TEXT_FIELDS)
    if (typeof block[field] === "string") block[field] = change(block[field]);
  // A string in any but `content` is an address.
  for (const field of INNER_FIELDS)
    if (field in block && (field === "content" || typeof block[field] === "object"))
      block[field] = mapInner(block[field], change, depth + 1);
  return block;
}

/** Changes each text, wherever its block keeps it. Media and addresses are useless unless whole, so they stay. */
export function mapContentText(content: Content, change: Change): Content {
  return mapInner(content, change, 0) as Content;
}
