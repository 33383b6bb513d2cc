// The forms that a tool's result takes on its way to a provider, and where the text is in each.
import type { ToolMessage } from "@langchain/core/messages";
import { type Content, isBlockList, mapContentText, toContent } from "../../runners/content.js";

type Block = Record<string, unknown>;
type Change = (text: string) => string;

const fields = (names: string): ReadonlySet<string> => new Set(names.split(" "));

const COMMON = fields(
  "type id index name title annotations citations cache_control prompt_cache_breakpoint metadata extras _meta",
);
const MEDIA = fields(
  "data url source source_type mimeType mime_type image_url video_url input_audio image audio video document " +
    "file fileId file_id file_data file_url fileUri inlineData fileData",
);
const MEDIA_DETAILS = fields("filename detail context text videoMetadata mediaResolution");
const MEDIA_TYPES = fields(
  "image image_url audio input_audio video video_url media file document text-plain input_image input_file",
);
/** Gemini also takes a block whose type is that of its data. */
const MIME_TYPE = /^\w+\/[\w.+-]+$/;
/** No record of an application's own is likely to have one of these types. */
const PROVIDER_TYPES = fields(
  "search_result tool_reference browser_state resource_link non_standard computer_screenshot cachePoint",
);
const IMAGE_TYPES = fields("input_image computer_screenshot image_url");

const isBase64 = (data: unknown): boolean => typeof data === "string" && !/[^\w+/=-]/.test(data);

function isBlock(block: Block): boolean {
  const own = Object.keys(block).filter((key) => !COMMON.has(key) && block[key] !== undefined);
  const type = String(block.type);
  if (type === "text" || type === "input_text") return typeof block.text === "string" && own.length === 1;
  if (type === "resource" || type === "json") return own.length === 1 && own[0] === type;
  if (type === "text-plain" && own.length === 1 && own[0] === "text") return true;
  if (MIME_TYPE.test(type)) return own.length === 1 && own[0] === "data" && isBase64(block.data);
  if (!MEDIA_TYPES.has(type)) return PROVIDER_TYPES.has(type);
  // Records use these names too. Bedrock's blocks hold an object under their type, and Gemini's say what they hold.
  if (type !== "image_url" && type !== "video_url" && typeof block[type] === "string") return false;
  if (type === "media" && !block.mimeType) return false;
  const hasContent = own.some((key) => MEDIA.has(key));
  return hasContent && own.every((key) => MEDIA.has(key) || MEDIA_DETAILS.has(key));
}

/** Gemini's and Bedrock's own parts have no type, and one field. */
function isUntypedPart(block: Block): boolean {
  const [field = "", ...others] = Object.keys(block);
  if (others.length > 0) return false;
  return (
    field === "text" || (typeof block[field] === "object" && (field === "cachePoint" || MEDIA.has(field)))
  );
}

/** Bedrock takes data as it is. It is read as its JSON text, and becomes that text if the text is changed. */
function mapBlock(block: Block | string, change: Change): unknown {
  const isData =
    typeof block === "object" &&
    block !== null &&
    (block.type === "json" || !(isBlock(block) || isUntypedPart(block)));
  if (!isData) return mapContentText([block as Block], change)[0];
  const json = toContent(block) as string;
  const text = change(json);
  return text === json ? block : { type: "text", text };
}

/** Records that merely have a `type` are data. As JSON text they are bounded, and a provider accepts them. */
export function mapBlocks(blocks: unknown[], change: Change): Content {
  if (isBlockList(blocks) && !blocks.every(isBlock))
    return change(toContent({ toJSON: () => blocks }) as string);
  return blocks.map((block) => mapBlock(block as Block, change)) as Block[];
}

/** OpenAI's reply to a computer action is one image, and a string there is its address. */
export function isScreenshot({ content, additional_kwargs }: ToolMessage): boolean {
  if (additional_kwargs?.type !== "computer_call_output") return false;
  if (typeof content === "string") return /^(?:data:image\/|https?:\/\/)\S+$/.test(content.trim());
  return content.some(({ type }) => IMAGE_TYPES.has(type));
}

/** A reply's content, with each text in it changed. */
export function mapReplyText(reply: ToolMessage, change: Change): ToolMessage["content"] {
  const { content } = reply;
  if (typeof content === "string") return isScreenshot(reply) ? content : change(content);
  return Array.isArray(content) ? (mapBlocks(content, change) as ToolMessage["content"]) : content;
}
