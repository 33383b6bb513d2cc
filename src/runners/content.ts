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

export function mapContentText(content: Content, change: (text: string) => string): Content {
  if (typeof content === "string") return change(content);
  return content.map((block) =>
    typeof block.text === "string" ? { ...block, text: change(block.text) } : block,
  );
}
