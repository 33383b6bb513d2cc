import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command, InMemoryStore, MemorySaver } from "@langchain/langgraph";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel } from "callseal/testing";
import { createDeepAgent, StateBackend, StoreBackend } from "deepagents";
import { expect, test } from "vitest";
import { homeText, MASK, PASSWORD, TOKEN } from "../secrets/support.js";
import { ask, codes, openSeal, replies, spyTool, thread } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const KEY = [
  "-----BEGIN PRIVATE",
  `KEY-----\n${"MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n".repeat(3)}-----END PRIVATE`,
  "KEY-----",
].join(" ");
const COMPOSE = `image: postgres\nPOSTGRES_PASSWORD: postgres\nGITHUB: ${TOKEN}\nport: 80\n${KEY}\n`;
const file_path = "/compose.yml";
const call = (name, args) => ({ name, args });
const WRITE = call("write_file", { file_path, content: COMPOSE });
const READ = call("read_file", { file_path });
const lastReply = (messages) => messages.findLast(({ type }) => type === "tool").text;

function play(create, turns, options) {
  const agent = create({ model: scriptedModel(turns), checkpointer: new MemorySaver(), ...options });
  return agent.invoke(ask(), { ...thread(), recursionLimit: 100 });
}

test.each([
  ["the default backend", () => undefined],
  ["a StateBackend", () => new StateBackend()],
  ["a StoreBackend", () => new StoreBackend({ namespace: ["files"] })],
])(
  "in %s, files come out as with no seal, and the model reads masks",
  async (_, backendOf) => {
    const passwordLine = (messages) => /POSTGRES_PASSWORD: \S+/.exec(lastReply(messages))[0];
    const turns = [
      WRITE,
      call("edit_file", { file_path, old_string: "port: 80", new_string: "port: 81" }),
      call("task", { subagent_type: "idle", description: "Rest." }),
      READ,
      (messages) =>
        call("edit_file", {
          file_path,
          old_string: passwordLine(messages),
          new_string: `${passwordLine(messages)} # kept`,
        }),
      READ,
      (messages) =>
        call("write_file", {
          file_path,
          content: /image.*KEY-----|image.*private-key:\w+>/s
            .exec(lastReply(messages))[0]
            .replace(/^ *\d+\t/gm, ""),
        }),
    ];
    async function outcome(create, more) {
      const store = new InMemoryStore();
      const subagents = [
        { name: "idle", description: "Idle.", systemPrompt: "Idle.", model: scriptedModel([]) },
      ];
      const state = await play(create, turns, { backend: backendOf(), store, subagents, ...more });
      return {
        state,
        content: (state.files?.[file_path] ?? (await store.get(["files"], file_path)).value).content,
      };
    }
    const seal = openSeal();
    const [bare, sealed] = [await outcome(createDeepAgent), await outcome(createSecuredDeepAgent, { seal })];
    expect(bare.content).toBe(
      COMPOSE.replace("port: 80", "port: 81").replace("D: postgres", "D: postgres # kept").trim(),
    );
    expect(codes(sealed.state)).toEqual(turns.map(() => "ok"));
    expect(sealed.content).toBe(bare.content);
    const read = replies(sealed.state)
      .map(({ text }) => text)
      .join();
    expect(read).toContain("image: postgres");
    expect(read).not.toMatch(/PASSWORD: postgres|ghp_|MIIE/);
  },
  30_000,
);

test("a subagent is handed the mask and not the value, and another file takes a person", async () => {
  let told;
  const copy = ([, task]) => {
    told = task.text;
    return call("write_file", { file_path: "/copy.txt", content: told });
  };
  const subagents = [{ name: "w", description: "w", systemPrompt: "w", model: scriptedModel([copy]) }];
  const delegate = (messages) =>
    call("task", { subagent_type: "w", description: MASK.exec(lastReply(messages))[0] });
  const seal = openSeal();
  await play(createSecuredDeepAgent, [WRITE, READ, delegate], { seal, subagents });
  expect(told).toMatch(MASK);
  expect(await seal.pending()).toMatchObject([
    { tool: "write_file", why: expect.stringContaining("read_file") },
  ]);
});

const LOG = `${"GET /health 200 in 3 ms\n".repeat(23_000)}password: ${PASSWORD}\nFATAL out of disk\n${"ok\n".repeat(9)}`;
const logs = spyTool("logs", undefined, () => LOG);
const logSeal = (more) => openSeal({ tools: { logs: { risk: "read", ...more } } });

test("a long result is saved whole, as with no seal but for its masks", async () => {
  const turns = [call("logs"), call("grep", { pattern: "FATAL", path: "/large_tool_results" })];
  const seal = logSeal();
  const bare = await play(createDeepAgent, turns, { tools: [logs] });
  const sealed = await play(createSecuredDeepAgent, turns, { tools: [logs], seal });
  const saved = ({ files }) => Object.values(files)[0].content;
  expect(saved(sealed) === seal.redact(saved(bare))).toBe(true);
  expect(saved(sealed).includes(PASSWORD) || homeText(seal).includes(PASSWORD)).toBe(false);
  expect(replies(sealed)[0].text.length).toBeLessThan(5000);
  expect(replies(sealed)[1].text).toContain("23002: FATAL out of disk");
});

test("so is a command's output", async () => {
  const workspaceRoot = scratchFolder();
  const state = await play(createSecuredDeepAgent, [call("execute", { command: "seq 100000" })], {
    seal: openSeal(),
    workspaceRoot,
  });
  const [path] = /\/large_tool_results\/\S+\.txt/.exec(replies(state)[0].text);
  expect(readFileSync(join(workspaceRoot, path), "utf8").match(/^\d+$/gm)).toHaveLength(100_000);
});

/** deepagents saves only a message that is an instance of its class. */
const unsaved = spyTool("logs", undefined, (_, { toolCall }) => {
  const reply = { role: "tool", name: "logs", tool_call_id: toolCall.id, content: LOG };
  return new Command({ update: { messages: [reply] } });
});

test.each([
  ["deepagents does not save it", {}, unsaved, 100_000],
  ["the policy sets a lower limit", { maxOutputBytes: 500 }, logs, 500],
])("the model's copy is cut where %s", async (_, policy, tool, limit) => {
  let read;
  const look = (messages) => {
    read = lastReply(messages);
    return "Done.";
  };
  await play(createSecuredDeepAgent, [call("logs"), look], { tools: [tool], seal: logSeal(policy) });
  expect(read.slice(-300)).toContain(`the limit is ${limit}]`);
  expect(read.length).toBeLessThan(limit + 500);
});

test("an edit's error does not repeat the short password that its mask stood for", async () => {
  const weak = ["tr0ut", "!9"].join("");
  const maskIn = (messages) => MASK.exec(messages.map(({ text }) => text).join())[0];
  const edit = (tail) => (messages) =>
    call("edit_file", { file_path, old_string: maskIn(messages) + tail, new_string: "x" });
  const content = `DB_PASSWORD: ${weak}\nADMIN_PASSWORD: ${weak}\n`;
  const turns = [call("write_file", { file_path, content }), READ, edit(""), edit(" # stale")];
  const [, , ...errors] = replies(await play(createSecuredDeepAgent, turns, { seal: openSeal() }));
  expect(errors.map(({ text }) => text)).toEqual([expect.stringMatching(MASK), expect.stringMatching(MASK)]);
});

test("a password that is also a word of the path leaves the path readable", async () => {
  const at = { file_path: "/postgres/compose.yml" };
  const rewrite = (messages) =>
    call("write_file", { ...at, content: `PASSWORD: ${MASK.exec(lastReply(messages))[0]}` });
  const turns = [call("write_file", { ...at, content: COMPOSE }), call("read_file", at), rewrite];
  const { messages } = await play(createSecuredDeepAgent, turns, { seal: openSeal() });
  expect(lastReply(messages)).toContain(at.file_path);
});
