import type { BaseMessage } from "@langchain/core/messages";

export interface WireImage {
  type: "image_url";
  image_url: { url: string; detail?: string };
}

export type Block = Exclude<BaseMessage["content"], string>[number];

/** For a name that is not known here, the API decides. */
export const takesImages = (model: string): boolean => !/^deepseek-(v4-pro|chat|reasoner)\b/.test(model);

/** An image in any of LangChain's forms, or OpenAI's, Anthropic's or MCP's. */
export function imageIn(block: Block): WireImage | undefined {
  if (!["image", "image_url", "input_image"].includes(block.type)) return undefined;
  const { image_url: given, source } = Object(block);
  const fields = { ...block, ...source, ...(typeof given === "string" ? { url: given } : given) };
  const { data, detail } = fields;
  const base64 = data instanceof Uint8Array ? Buffer.from(data).toString("base64") : data;
  // The API reads the format from the bytes, so a missing type does no harm.
  const type = fields.mimeType ?? fields.mime_type ?? fields.media_type ?? "image/png";
  const url = typeof base64 === "string" ? `data:${type};base64,${base64}` : fields.url;
  if (typeof url !== "string") return undefined;
  return { type: "image_url", image_url: { url, ...(detail && { detail }) } };
}

/** Never an address: DeepSeek would fetch whatever a tool's output named, past every rule on hosts. */
export function inlineImageIn(block: Block): WireImage | undefined {
  const image = imageIn(block);
  return image && /^data:image\/(png|jpe?g|gif|webp);base64,/i.test(image.image_url.url) ? image : undefined;
}
