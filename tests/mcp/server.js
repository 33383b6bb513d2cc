// An MCP server whose tools are listed in a file. It speaks over stdio, or over HTTP through `answer`.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const RESULTS = {
  env: () => text(process.env),
  log: ({ text: said }) => text(process.stderr.write(`Got ${said}\n`)),
  mute: () => ({ content: [], isError: true }),
  unknown: () => undefined,
  crash: () => process.exit(1),
  notify() {
    const progress = { method: "notifications/progress", params: { progressToken: 1, progress: 1 } };
    for (const notice of [progress, { method: "notifications/tools/list_changed" }])
      process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...notice })}\n`);
    return text("Changed.");
  },
  fail: () => ({ ...text("No such row."), isError: true }),
  chart: () => ({
    content: [{ type: "image", data: "AAAA", mimeType: "image/png" }],
    structuredContent: { rows: 2 },
  }),
};

export function answer({ id, method, params }, tools) {
  const result = {
    initialize: () => ({
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "test", version: "1" },
    }),
    "tools/list": () => ({ tools }),
    "tools/call": () => (RESULTS[params.name] ?? text)(params.arguments),
  }[method]?.();
  const reply = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  return id === undefined || params?.name === "hang"
    ? ""
    : `${JSON.stringify({ jsonrpc: "2.0", id, ...reply })}\n`;
}

if (process.argv[2] === "--tools") {
  const tools = JSON.parse(readFileSync(process.argv[3], "utf8"));
  for await (const line of createInterface(process.stdin))
    process.stdout.write(answer(JSON.parse(line), tools));
}
