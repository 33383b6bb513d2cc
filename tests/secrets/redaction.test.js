import { ToolMessage } from "@langchain/core/messages";
import { Command, getWriter, MemorySaver } from "@langchain/langgraph";
import { isolatedTool } from "callseal";
import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { act, collect, eachWay, READ, WRITE, wayIn } from "../langchain/way.js";
import { ask, openSeal, replies, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { dump, homeText, MASK, PASSWORD, TOKEN, VALUE } from "./support.js";

const MODES = ["values", "updates", "messages", "custom", "tools", "debug", "tasks", "checkpoints"];
const PAIR = { responseFormat: "content_and_artifact" };
const TEXT = `Found ${TOKEN} and ${VALUE} today`;
const message = (config, fields) =>
  new ToolMessage({ tool_call_id: config.toolCall.id, content: "ok", ...fields });
const halves = (text) => text.match(/.{1,7}/g);

const WAYS_OUT = {
  text: [() => TEXT],
  object: [() => ({ nested: [TEXT] })],
  blocks: [() => [{ type: "text", text: TEXT }]],
  message: [
    (_, config) => message(config, { artifact: TEXT, metadata: { TEXT }, additional_kwargs: { TEXT } }),
  ],
  artifact: [
    () => ["ok", { list: new Set([TEXT]), [TEXT]: new Map([[1, TEXT]]), error: new Error(TEXT) }],
    PAIR,
  ],
  command: [(_, config) => new Command({ update: { messages: [message(config, { content: TEXT })] } })],
  error: [() => Promise.reject(new Error(TEXT))],
  generator: [
    async function* () {
      yield* halves(TEXT);
      yield { note: TEXT };
      return TEXT;
    },
  ],
  writer: [
    (_, config) => {
      config.writer({ note: TEXT });
      getWriter()(TEXT);
      return TEXT;
    },
  ],
};

eachWay(({ way }) => {
  test("a planted token reaches no model, stream, event, checkpoint, trace or file", async () => {
    const tools = Object.entries(WAYS_OUT).map(([name, [body, fields]]) =>
      spyTool(name, undefined, body, fields),
    );
    const seal = openSeal({ tools: { "*": { ...WRITE, trustedOutput: true } } }, { secrets: { KEY: VALUE } });
    const seen = [];
    const look = (messages) => {
      seen.push(messages);
      return "Done.";
    };
    const checkpointer = new MemorySaver();
    const agent = WAYS_IN[way]({
      seal,
      tools,
      checkpointer,
      turns: [tools.map(({ name }) => ({ name })), look],
    });
    const streamed = await collect(
      agent.stream(ask(), { ...thread("a"), streamMode: MODES, subgraphs: true }),
    );
    seen.push(streamed, await collect(agent.streamEvents(ask(), { ...thread("b"), version: "v2" })));
    seen.push(await collect(checkpointer.list(thread("a"))), await seal.trace("a"));
    const everything = dump(seen) + homeText(seal);
    for (const part of [TOKEN.slice(4, 10), TOKEN.slice(-8), "kettle"])
      expect(everything.includes(part)).toBe(false);
    const answers = seen[0].filter(({ type }) => type === "tool");
    expect(answers.map((reply) => dump(reply).includes(seal.handle("KEY")))).toEqual(tools.map(() => true));
    expect(streamed.filter(([, mode]) => mode === "custom")).toHaveLength(2);
  }, 30_000);
});

const { run, sealed } = wayIn("middleware");
const artifactOf = async (artifact) =>
  replies(
    await run(
      READ,
      spyTool("act", undefined, () => ["ok", artifact], PAIR),
    ),
  )[0].artifact;

test("an artifact is copied where it holds a secret, and nowhere else", async () => {
  class Report {
    note = TOKEN;
  }
  const binary = Buffer.concat([Buffer.from([255, 0]), Buffer.from(TOKEN)]);
  const clean = { when: new Date(0), image: Buffer.from([137, 80, 255]), nextPageToken: "" };
  const given = Object.freeze({
    clean,
    report: new Report(),
    password: PASSWORD,
    text: Buffer.from(TOKEN),
    binary,
  });
  const before = dump(given);
  const artifact = await artifactOf(given);
  expect(dump(given)).toBe(before);
  expect(artifact.clean).toBe(clean);
  expect(artifact.report).toBeInstanceOf(Report);
  for (const part of [artifact.report.note, artifact.text]) expect(String(part)).toMatch(MASK);
  expect(artifact.password).toBe(PASSWORD);
  expect(artifact.binary.toString("latin1")).toBe(`\xff\0${"*".repeat(TOKEN.length)}`);
});

test("a block's value is masked by the name that it is paired with", async () => {
  const env = [
    { name: "DB_PASSWORD", value: PASSWORD },
    { Key: "apiKey", Value: PASSWORD },
    { name: "HOST", value: PASSWORD },
  ];
  const masked = expect.stringMatching(MASK);
  const tool = spyTool("act", undefined, () => [{ type: "text", text: "ok", metadata: { env } }]);
  const [{ metadata }] = replies(await run(READ, tool))[0].content;
  expect(metadata.env).toMatchObject([{ value: masked }, { Value: masked }, { value: PASSWORD }]);
});

test("a cycle does not lead back to the secret", async () => {
  const loop = { TOKEN, child: {} };
  loop.child.parent = loop;
  expect(dump(await artifactOf(loop))).not.toContain(TOKEN);
});

test("an image whose data spells a key is left whole", async () => {
  const data = `${"A".repeat(64)}/${["AKIA", "Q7LM2XV5RT4KD6WN"].join("")}/AA`;
  const blocks = [{ type: "image", mimeType: "image/png", data }];
  expect(openSeal().redact(data)).toMatch(MASK);
  expect(
    replies(
      await run(
        READ,
        spyTool("act", undefined, () => blocks),
      ),
    )[0].content,
  ).toEqual(blocks);
});

test.each(["file", "text", "order"])("records of type %s are bounded as text", async (type) => {
  const records = Array.from({ length: 500 }, (_, size) => ({ type, size, url: "a", text: "b" }));
  const [{ content }] = replies(
    await run(
      { ...READ, maxOutputBytes: 200 },
      spyTool("act", undefined, () => records),
    ),
  );
  expect(content).toMatch(/^\[\{"type".{150,200}\n\[callseal cut \d+ bytes/);
});

test("however a stream is split, its chunks join to the masked text", async () => {
  const seal = openSeal({ tools: { act: READ } }, { secrets: { KEY: VALUE } });
  const key = [
    "-----BEGIN PRIVATE",
    `KEY-----\n${"MIIEvQIBADANBgkqhkiG9w0BAQEFAASC".repeat(2)}\n-----END PRIVATE`,
    "KEY-----",
  ];
  const text = `${TEXT}\npassword: ${PASSWORD}\n${key.join(" ")}\nend`;
  // The application reads these, so a guess is left alone.
  const expected = seal.redact(text).replace(/(?<=password: )\S+/, PASSWORD);
  const sizes = fc.array(fc.integer({ min: 4, max: 30 }), { minLength: 80, maxLength: 80 });
  const property = fc.asyncProperty(sizes, fc.boolean(), async (lengths, asObjects) => {
    const body = (_, { writer }) => {
      let at = 0;
      for (const length of lengths) {
        const delta = text.slice(at, at + length);
        writer(asObjects ? { delta } : delta);
        at += length;
      }
    };
    const agent = WAYS_IN.toolNode({ seal, tools: [spyTool("act", undefined, body)], turns: act({}) });
    const chunks = await collect(agent.stream(ask(), { ...thread(), streamMode: "custom" }));
    const joined = chunks.map((chunk) => chunk.delta ?? chunk).join("");
    expect(chunks).toHaveLength(lengths.length);
    // Up to three characters of a prefix may go out before there is any reason to wait.
    expect(joined.replace(/(?<=\s)(g|gh|ghp|-{1,3})</g, "<")).toBe(expected);
  });
  await fc.assert(property, { seed: 5, numRuns: 25 });
});

test("the gate's own cut comes after redaction", async () => {
  const tool = spyTool("act", undefined, () => `${" ".repeat(80)}${TOKEN}`);
  expect(replies(await run({ ...READ, maxOutputBytes: 100 }, tool))[0].content).toMatch(/^ +<CREDENTIAL/);
});

test("an isolated tool's result and error hold no secret, whole or cut in half", async () => {
  const schema = z.object({ parts: z.array(z.string()), padding: z.number(), fail: z.boolean() });
  const module = new URL("./echo.js", import.meta.url);
  const tool = isolatedTool({ name: "act", description: "Echoes.", schema, module });
  const calls = [0, 170].flatMap((padding) =>
    [false, true].map((fail) => ({ parts: halves(TOKEN), padding, fail })),
  );
  const { agent } = sealed({ ...READ, maxOutputBytes: 200 }, tool, act(...calls));
  const texts = replies(await agent.invoke(ask(), thread())).map(({ content }) => content);
  expect(texts.map((text) => [MASK.test(text), text.includes("callseal cut")])).toEqual([
    [true, false],
    [true, false],
    [false, true],
    [false, true],
  ]);
  expect(texts.join()).not.toContain(TOKEN.slice(0, 8));
});

test("seal.redact is stable, and redact: false masks known values alone", () => {
  const seal = openSeal(undefined, { secrets: { KEY: VALUE } });
  expect(seal.redact(seal.redact(TEXT))).toBe(seal.redact(TEXT));
  expect(seal.redact(TOKEN)).toMatch(MASK);
  const lax = openSeal(undefined, { secrets: { KEY: VALUE }, redact: false });
  expect(lax.redact(TEXT)).toBe(`Found ${TOKEN} and ${lax.handle("KEY")} today`);
});
