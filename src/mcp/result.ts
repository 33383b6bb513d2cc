// What the model reads of a result. All that can be text becomes text, which the gate masks, scans and bounds.
import { isDeepStrictEqual } from "node:util";
import { ToolMessage } from "@langchain/core/messages";
import type { Content } from "../runners/content.js";

type Block = Record<string, unknown>;
type Artifact = { type: string; data?: unknown };
/** As the adapter gives it, when resources are routed to the content. An error is a message. */
export type McpResult = [Content | ToolMessage, Artifact[]];

type Resource = { uri: string; mimeType?: string; text?: string; blob?: string };
type Attached =
  | { type: "resource"; resource: Resource }
  | {
      type: "resource_link";
      uri: string;
      name: string;
      title?: string;
      description?: string;
      mimeType?: string;
    };

const ADAPTER_FILLER = "The MCP tool returned an error without text content.";
const MEDIA = /^(image\/(?!svg)|audio\/|video\/|application\/pdf)/i;

const textBlock = (text: string): Block => ({ type: "text", text });

function textOf({ text, blob = "", mimeType = "" }: Resource): string | undefined {
  if (text !== undefined || MEDIA.test(mimeType)) return text;
  const encoding = /charset="?([\w-]+)/i.exec(mimeType)?.[1];
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    const decoded = decoder.decode(Buffer.from(blob, "base64"), { stream: true }) + decoder.decode();
    return decoded.includes("\0") ? undefined : decoded;
  } catch {
    return undefined;
  }
}

/** As a file block, a link or a blob makes some providers reject the request, and others fetch what no gate saw. */
function describe(attached: Attached, isAlone: boolean): string {
  if (attached.type === "resource_link") {
    const { uri, name, title, description, mimeType } = attached;
    return `[Resource link: ${JSON.stringify({ uri, name, title, description, mimeType })}]`;
  }
  const { uri, mimeType = "binary", blob = "" } = attached.resource;
  const text = textOf(attached.resource);
  if (text !== undefined) return isAlone ? text : `[Resource: ${uri}]\n${text}`;
  return `[Resource: ${uri} (${mimeType}, ${Buffer.byteLength(blob, "base64")} bytes) is not text, and is not shown.]`;
}

function spells(text: unknown, value: unknown): boolean {
  try {
    return isDeepStrictEqual(JSON.parse(String(text)), value);
  } catch {
    return false;
  }
}

function contentOf(given: Content, artifacts: Artifact[], failed: boolean): Content {
  const blocks = typeof given === "string" ? [textBlock(given)] : given;
  const attached = artifacts
    .filter(({ type, data }) => type === "mcp_content" && Object(data).type.startsWith("resource"))
    .map(({ data }) => data as Attached);
  const structured = artifacts.find(({ type }) => type === "mcp_structured_content");
  const said = blocks.filter(
    ({ text, metadata }) => !metadata && text !== ADAPTER_FILLER && `${text ?? ""}`.trim(),
  );
  // A result's text stands for its structured content. An error's is seldom more than a headline.
  const addsJson = structured && !said.some(({ text }) => !failed || spells(text, structured.data));
  if (attached.length === 0 && !addsJson) return blocks.length > 0 ? given : "The tool returned no content.";

  const kept = blocks.filter(({ text, metadata }) => metadata || (text !== ADAPTER_FILLER && text !== ""));
  const isAlone = kept.length === 1 && !addsJson;
  // The adapter gives `metadata` to the blocks that it made of resources, and keeps their order.
  let next = 0;
  const shown = kept.map((block) =>
    block.metadata ? textBlock(describe(attached[next++] as Attached, isAlone)) : block,
  );
  if (addsJson) shown.push(textBlock(JSON.stringify(structured.data)));
  return shown.every(({ type }) => type === "text") ? shown.map(({ text }) => text).join("\n\n") : shown;
}

/** The application finds embedded resources where the adapter puts them by default: first, and unwrapped. */
function artifactOf(artifacts: Artifact[]): Artifact[] {
  const isResource = ({ type, data }: Artifact): boolean =>
    type === "mcp_content" && Object(data).type === "resource";
  return [
    ...artifacts.filter(isResource).map(({ data }) => data as Artifact),
    ...artifacts.filter((each) => !isResource(each)),
  ];
}

export function readable([content, artifacts]: McpResult): McpResult {
  if (!ToolMessage.isInstance(content)) return [contentOf(content, artifacts, false), artifactOf(artifacts)];
  const { status, name, tool_call_id, artifact } = content;
  const shown = contentOf(content.content as Content, artifact, true) as string;
  return [
    new ToolMessage({ status, name, tool_call_id, content: shown, artifact: artifactOf(artifact) }),
    [],
  ];
}
