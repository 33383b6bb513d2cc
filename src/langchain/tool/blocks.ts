import { isBlockList } from "../../runners/content.js";

const fields = (names: string): ReadonlySet<string> => new Set(names.split(" "));

const COMMON = fields("type id index name title annotations citations cache_control metadata extras _meta");
const MEDIA = fields(
  "data url source image_url input_audio file fileId file_id source_type mimeType mime_type",
);
const MEDIA_DETAILS = fields("filename detail context text");
const MEDIA_TYPES = fields(
  "image image_url audio input_audio video file document text-plain input_image input_file",
);
/** No record of an application's own is likely to have one of these types. */
const PROVIDER_TYPES = fields("search_result tool_reference resource_link non_standard computer_screenshot");

function isBlock(block: Record<string, unknown>): boolean {
  const own = Object.keys(block).filter((key) => !COMMON.has(key) && block[key] !== undefined);
  const type = String(block.type);
  if (type === "text" || type === "input_text") return typeof block.text === "string" && own.length === 1;
  if (type === "resource") return own.length === 1 && own[0] === "resource";
  if (!MEDIA_TYPES.has(type)) return PROVIDER_TYPES.has(type);
  const hasContent = own.some((key) => MEDIA.has(key));
  return hasContent && own.every((key) => MEDIA.has(key) || MEDIA_DETAILS.has(key));
}

/** Records that merely have a `type` are data. As JSON text they are bounded, and a provider accepts them. */
export function isRecordList(content: unknown): boolean {
  return isBlockList(content) && !content.every(isBlock);
}
