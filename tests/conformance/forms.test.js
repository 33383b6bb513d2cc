// Results that are not plain text, and the tools that a provider defines, as each real client sends them.
import { createHash } from "node:crypto";
import { tools as anthropic } from "@langchain/anthropic";
import { ToolMessage } from "@langchain/core/messages";
import { MemorySaver } from "@langchain/langgraph";
import { customTool, tools as openai } from "@langchain/openai";
import { createAgent } from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ask, codes, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { runIn } from "./modes.js";
import { standIn } from "./stand-in.js";

const BYTES = createHash("shake256", { outputLength: 300_000 }).update("media").digest();
const BASE64 = BYTES.toString("base64");
const PNG = `data:image/png;base64,${BASE64}`;
const PDF = `data:application/pdf;base64,${BASE64}`;
const READ = { risk: "read" };
const WRITE = { risk: "write", afterUntrusted: "allow" };
const text = (words, type = "text") => ({ type, text: words });

/** With no `policy`, the agent has no seal. */
async function start(client, tools, turns, policy, options) {
  const { model, requests } = await standIn(client, turns);
  const seal = policy && openSeal({ tools: policy }, options);
  const middleware = seal ? [seal.middleware()] : [];
  const agent = createAgent({ model, tools, middleware, checkpointer: new MemorySaver() });
  const run = (mode = "invoke", input = ask()) => runIn(mode, agent.graph, input, thread());
  return { seal, requests, run };
}

const isWrapper = (part) => /^\n?<\/?untrusted-[^>]*>\n?$/.test(part?.text);
/** The history in the last request. Long texts are hashed, to keep a failure readable. */
function sent({ requests }, keep = () => true) {
  const { input, messages, contents } = requests.at(-1).body;
  return JSON.parse(JSON.stringify(input ?? messages ?? contents), (_key, value) => {
    if (Array.isArray(value)) return value.filter(keep);
    return value?.length > 200_000 ? createHash("sha256").update(value).digest("hex") : value;
  });
}
const unwrapped = (run) => sent(run, (part) => !isWrapper(part));

const searchResult = (words) => ({
  type: "search_result",
  source: "https://shop.example/faq",
  title: "FAQ",
  content: [text(words)],
  citations: { enabled: true },
});
const plainDocument = (data) => ({
  type: "document",
  source: { type: "text", media_type: "text/plain", data },
});
const blockDocument = (words) => ({ type: "document", source: { type: "content", content: [text(words)] } });
const asMessage = (content) => (_args, config) =>
  new ToolMessage({ content, tool_call_id: config.toolCall.id });
const look = (result) => spyTool("look", z.object({}), typeof result === "function" ? result : () => result);
const LOOK = { calls: [{ name: "look" }] };

const RESULTS = [
  ["openai-responses", "input_image", [{ type: "input_image", image_url: PNG, detail: "high" }]],
  [
    "openai-responses",
    "input_file",
    [text("The bill", "input_text"), { type: "input_file", filename: "a.pdf", file_data: PDF }],
  ],
  ["openai-responses", "a file's address", [{ type: "input_file", file_url: "https://shop.example/a.pdf" }]],
  [
    "openai-responses",
    "a standard image",
    [text("A chart"), { type: "image", mimeType: "image/png", data: BASE64 }],
  ],
  ["openai-chat", "text blocks", [text("One"), text("Two")]],
  [
    "anthropic",
    "an image",
    [{ type: "image", source: { type: "base64", media_type: "image/png", data: BASE64 } }],
  ],
  [
    "anthropic",
    "a PDF",
    [
      {
        type: "document",
        title: "Bill",
        source: { type: "base64", media_type: "application/pdf", data: BASE64 },
      },
    ],
  ],
  ["anthropic", "text documents", [plainDocument("One"), blockDocument("Two")]],
  ["anthropic", "search results", [searchResult("One"), searchResult("Two")]],
  [
    "google",
    "media",
    [text("A clip"), { type: "media", mimeType: "video/mp4", data: BASE64, videoMetadata: { fps: 1 } }],
  ],
  ["google", "a file's address", [{ type: "media", mimeType: "video/mp4", fileUri: "gs://shop/a.mp4" }]],
  ["google", "an image", [{ type: "image_url", image_url: PNG }]],
  ["google", "its own part", asMessage([{ inlineData: { mimeType: "image/png", data: BASE64 } }])],
  ["google-genai", "media", [{ type: "media", mimeType: "audio/wav", data: BASE64 }]],
  ["google-genai", "a MIME type", [{ type: "application/pdf", data: BASE64 }]],
  ["google-genai", "plain text", [{ type: "text-plain", text: "One" }]],
  [
    "bedrock",
    "an image",
    [{ type: "image", image: { format: "png", source: { bytes: new Uint8Array(BYTES) } } }],
  ],
  [
    "bedrock",
    "a document",
    [
      {
        type: "document",
        document: { format: "pdf", name: "Bill", source: { bytes: new Uint8Array(BYTES) } },
      },
    ],
  ],
  [
    "bedrock",
    "a video",
    [{ type: "video", video: { format: "mp4", source: { s3Location: { uri: "s3://shop/a.mp4" } } } }],
  ],
  ["bedrock", "JSON", [{ type: "json", json: { total: 3 } }]],
  ["bedrock", "data and a cache point", asMessage([{ total: 3 }, { cachePoint: { type: "default" } }])],
];

test.each(RESULTS)("%s gets %s as with no seal, inside the wrapper", async (client, _name, result) => {
  const bare = await start(client, [look(result)], [LOOK]);
  const pay = spyTool("pay");
  const turns = [LOOK, { calls: [{ name: "pay" }] }];
  const sealed = await start(client, [look(result), pay], turns, { look: READ, pay: { risk: "write" } });
  await bare.run();
  const { pauses } = await sealed.run();
  const withoutIds = (history) => JSON.stringify(history).replace(/lc-tool-call-[\w-]+/g, "");
  expect(withoutIds(unwrapped(sealed))).toBe(withoutIds(sent(bare)));
  expect(JSON.stringify(sent(sealed))).toMatch(/<(untrusted-[\w-]+) .*<\/\1>/);
  expect([pauses.length, pay.runs]).toEqual([1, []]);
});

test("Anthropic gets no text beside a search result or a tool reference", async () => {
  const { requests, run } = await start("anthropic", [look([searchResult("One")])], [LOOK], { look: READ });
  await run();
  const [result, ...others] = requests[1].body.messages.at(-1).content[0].content;
  expect([result.content.map(isWrapper), others]).toEqual([[true, false, true], []]);

  const content = [{ type: "tool_reference", tool_name: "look" }];
  const [reply] = openSeal({ tools: {} }).forModel([new ToolMessage({ content, tool_call_id: "1" })]);
  expect(reply.content).toEqual(content);
});

test.each([
  ["anthropic", "a search result", (words) => [searchResult(words)]],
  ["anthropic", "a text document", (words) => [plainDocument(words)]],
  ["anthropic", "a document of blocks", (words) => [blockDocument(words)]],
  ["openai-responses", "input_text", (words) => [text(words, "input_text")]],
  ["bedrock", "JSON", (words) => [{ type: "json", json: { words } }]],
  ["bedrock", "untyped data", (words) => asMessage([{ words }, { cachePoint: { type: "default" } }])],
])("%s: the text of %s is scanned and bounded", async (client, _name, resultOf) => {
  const scanned = [];
  const scanners = [(output) => void scanned.push(output.text) ?? []];
  const tool = look(resultOf(`First words. ${"more ".repeat(1000)}Last words.`));
  const sealed = await start(
    client,
    [tool],
    [LOOK],
    { look: { ...READ, maxOutputBytes: 500 } },
    { scanners },
  );
  await sealed.run();
  const history = JSON.stringify(sent(sealed));
  expect(history).toMatch(/First words.*callseal cut \d+ bytes/);
  expect(history).not.toContain("Last words");
  expect(scanned.join()).toContain("First words");
});

test.each([
  [[{ type: "document", document: "A contract" }]],
  [[{ type: "media", url: "https://shop.example/a" }]],
  [[{ type: "text/plain", data: "Some words" }]],
])("records that look like blocks are sent as JSON text: %j", async (records) => {
  const sealed = await start("openai-chat", [look(records)], [LOOK], { look: READ });
  await sealed.run();
  expect(sent(sealed).at(-1).content).toContain(JSON.stringify(records));
});

const CLICK = { type: "click", button: "left", x: 1, y: 2 };
const computerCall = (action = CLICK) => ({
  native: [
    {
      type: "computer_call",
      id: "cu_1",
      call_id: "call_1",
      action,
      pending_safety_checks: [],
      status: "completed",
    },
  ],
});
const computer = (execute) =>
  openai.computerUse({ displayWidth: 800, displayHeight: 600, environment: "browser", execute });
const CUSTOM_CALL = {
  native: [{ type: "custom_tool_call", id: "ctc_1", call_id: "call_1", name: "sql", input: "select 1" }],
};

// Under v3 the client itself drops a computer call, and cannot read a custom tool's.
describe.each(["invoke", "stream"])("under %s", (mode) => {
  test.each([
    ["an address", PNG],
    [
      "a block",
      new ToolMessage({ tool_call_id: "", content: [{ type: "computer_screenshot", image_url: PNG }] }),
    ],
  ])("a screenshot that is %s arrives as with no seal", async (_name, screen) => {
    const play = async (policy) => {
      const started = await start("openai-responses", [computer(() => screen)], [computerCall()], policy);
      await started.run(mode);
      return sent(started);
    };
    const bare = await play();
    expect(bare.at(-1).type).toBe("computer_call_output");
    expect(await play({ computer_use: WRITE })).toEqual(bare);
  });

  test("a custom tool's result is wrapped, in its kind of reply", async () => {
    const tool = customTool(async (query) => `Ran ${query}`, { name: "sql" });
    const sealed = await start("openai-responses", [tool], [CUSTOM_CALL], { sql: READ });
    await sealed.run(mode);
    const output = expect.stringMatching(/^<untrusted-.*\nRan select 1\n/);
    expect(sent(sealed).at(-1)).toEqual({ type: "custom_tool_call_output", call_id: "call_1", output });
  });

  const fail = () => Promise.reject(new Error("It is locked"));
  const reject = ({ run }) => run(mode, resume("reject"));
  describe.each([
    ["computer_call", "computer_use", () => computer(fail), computerCall()],
    ["custom_tool_call", "sql", () => customTool(fail, { name: "sql" }), CUSTOM_CALL],
  ])("a %s", (type, name, toolOf, turn) => {
    test.each([
      ["refused", undefined, /\[no_policy\]/],
      ["failed", WRITE, /<untrusted-.*\[tool_error\].*It is locked/],
      ["rejected", { risk: "destructive" }, /\[rejected\]/, reject],
      ["unanswered", { risk: "destructive" }, /\[no_result\]/, ({ run }) => run(mode, ask("Never mind."))],
    ])("that is %s gets its kind of reply, and the reason", async (_name, policy, reason, next) => {
      const sealed = await start("openai-responses", [toolOf()], [turn], policy ? { [name]: policy } : {});
      await sealed.run(mode);
      await next?.(sealed);
      expect(sealed.requests.map(({ fault }) => fault)).toEqual([undefined, undefined]);
      expect(sent(sealed).map((item) => item.type)).toContain(`${type}_output`);
      expect(JSON.stringify(sent(sealed))).toMatch(reason);
    });
  });
});

const editor = (execute) => anthropic.textEditor_20250728({ execute });
const memory = (execute) => anthropic.memory_20250818({ execute });
const bash = (execute) => anthropic.bash_20250124({ execute });
const desktop = (execute) =>
  anthropic.computer_20251124({ displayWidthPx: 800, displayHeightPx: 600, execute });
const INSERT = { command: "insert", path: "a.txt", insert_line: 1 };
const REPLACE = { command: "str_replace", path: "a.txt", old_str: "x" };
const DRAG = { action: "left_click_drag", start_coordinate: [1, 2] };
const EXEC = { type: "exec", command: ["ls"], env: {} };

async function callWith(toolOf, args, policy = {}) {
  const runs = [];
  const tool = toolOf((given) => runs.push(given) && "ok");
  const seal = openSeal({ tools: { [tool.name]: { ...WRITE, ...policy } } });
  const agent = WAYS_IN.middleware({ seal, tools: [tool], turns: [[{ name: tool.name, args }]] });
  return { code: codes(await agent.invoke(ask(), thread()))[0], runs };
}

test.each(
  [
    [{ ...INSERT, insert_text: "x" }, editor, { ...INSERT, new_str: "x" }],
    [{ ...INSERT, insert_text: "x", new_str: "x" }, editor, { ...INSERT, new_str: "x" }],
    [{ ...INSERT, new_str: "x" }, editor],
    [REPLACE, editor, { ...REPLACE, new_str: "" }],
    [{ ...INSERT, insert_text: "x" }, memory],
    [{ command: "view", path: "/memories/a", view_range: [1, 5] }, memory],
    [{ restart: true }, bash],
    [{ action: "key", text: "ctrl+s" }, desktop, { action: "key", key: "ctrl+s" }],
    [{ action: "hold_key", text: "a", duration: 2 }, desktop, { action: "hold_key", key: "a", duration: 2 }],
    [{ action: "left_click", coordinate: [1, 2], text: "shift" }, desktop],
    [{ ...DRAG, coordinate: [3, 4] }, desktop, { ...DRAG, end_coordinate: [3, 4] }],
    [{ action: { ...CLICK, keys: ["SHIFT"] } }, computer, { ...CLICK, keys: ["SHIFT"] }],
    [{ action: { ...CLICK, keys: null } }, computer, CLICK],
    [
      { commands: ["ls"], timeout_ms: null, max_output_length: null },
      (execute) => openai.shell({ execute }),
      { commands: ["ls"] },
    ],
    [
      { ...EXEC, timeout_ms: null, user: null, working_directory: null },
      (execute) => openai.localShell({ execute }),
      EXEC,
    ],
    [{ type: "update_file", path: "a.txt", diff: "+x" }, (execute) => openai.applyPatch({ execute })],
  ].map(([args, toolOf, received = args]) => [args, toolOf, received]),
)("a provider's documented call runs: %j", async (args, toolOf, received) => {
  expect(await callWith(toolOf, args)).toEqual({ code: "ok", runs: [received] });
});

const shiftClick = (held) => ({ action: "left_click", coordinate: [1, 2], text: held });
test.each([
  [
    "condition_failed",
    editor,
    { ...INSERT, insert_text: "no" },
    { allow: { new_str: (given) => given === "yes" } },
  ],
  ["undeclared_argument", editor, { ...INSERT, insert_text: "one", new_str: "other" }],
  ["undeclared_argument", memory, { command: "view", path: "/memories", force: true }],
  ["undeclared_argument", computer, { action: { ...CLICK, force: true } }],
  ["condition_failed", desktop, shiftClick("ctrl"), { allow: { text: (given) => given === "shift" } }],
  ["invalid_arguments", desktop, shiftClick({ any: "thing" })],
])(
  "a provider's arguments are judged as the tool would get them: %s %#",
  async (code, toolOf, args, policy) => {
    expect(await callWith(toolOf, args, policy)).toEqual({ code, runs: [] });
  },
);

test("a policy about the provider's name for an argument fails at start-up", async () => {
  const calling = callWith(editor, { ...INSERT, insert_text: "no" }, { allow: { insert_text: () => true } });
  await expect(calling).rejects.toThrow('names the argument "insert_text"');
});
