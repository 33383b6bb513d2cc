import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { builtinTools } from "callseal/tools";
import { expect, test } from "vitest";
import { ask, codes, openSeal, replies, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { MASK, PASSWORD, TOKEN, VALUE } from "./support.js";

const ENV = `PORT=80\nDB_PASSWORD=${PASSWORD}\nGITHUB=${TOKEN}\nA="${VALUE}"\nB=${btoa(VALUE)}\n`;

function workspace(text = ENV, entries = {}) {
  const workspaceRoot = scratchFolder();
  const file = join(workspaceRoot, "app.env");
  writeFileSync(file, text);
  const policy = { workspaceRoot, tools: { save: { risk: "write", paths: ["path"] }, ...entries } };
  const seal = openSeal(policy, { secrets: { KEY: VALUE } });
  const save = spyTool("save", undefined, ({ path, content }) => writeFileSync(path, content));
  const tools = [save, ...builtinTools({ workspaceRoot, dangerous: true })];
  async function call(name, args) {
    const agent = WAYS_IN.toolNode({ seal, tools, turns: [{ name, args: { path: "app.env", ...args } }] });
    const state = await agent.invoke(ask(), thread());
    return { code: codes(state)[0], text: replies(state)[0].content };
  }
  return {
    call,
    read: async (args) => (await call("read_file", args)).text,
    onDisk: () => readFileSync(file, "utf8"),
  };
}

test.each([
  ["write_file", ENV],
  ["save", ENV],
  ["write_file", ENV.replaceAll("\n", "\r\n")],
  ["write_file", `${ENV}# <CREDENTIAL:field:${"0".repeat(32)}>\n`],
])("%s puts back each secret that reading masked (%#)", async (name, original) => {
  const { call, read, onDisk } = workspace(original);
  const shown = await read();
  for (const value of [PASSWORD, TOKEN, VALUE, btoa(VALUE)]) expect(shown).not.toContain(value);
  expect((await call(name, { content: shown.replace("PORT=80", "PORT=81") })).code).toBe("ok");
  expect(onDisk()).toBe(original.replace("PORT=80", "PORT=81"));
});

test("an edit can move a secret within its file, where it stays masked", async () => {
  const { call, read, onDisk } = workspace();
  const [mask] = MASK.exec(await read());
  await call("edit_file", { old_string: `DB_PASSWORD=${mask}`, new_string: `# was ${mask}` });
  expect(onDisk()).toContain(`# was ${PASSWORD}\n`);
  expect(await read()).toContain(`# was ${mask}\n`);
});

test("an edit cannot test a guess at a secret's start", async () => {
  const { call } = workspace();
  const guess = (start) => call("edit_file", { old_string: `DB_PASSWORD=${start}`, new_string: "" });
  expect(await guess(PASSWORD[0])).toEqual(await guess("?"));
});

test("a mask is refused when cut, and by an agent that did not make it", async () => {
  const [first, second] = [workspace(), workspace()];
  const [mask] = MASK.exec(await first.read());
  const refusals = [
    await first.call("write_file", { content: mask.slice(0, -9) }),
    await second.call("save", { content: mask }),
  ];
  for (const refusal of refusals) {
    expect(refusal).toEqual({ code: "secret_refused", text: expect.stringContaining("read it again") });
  }
  expect([first.onDisk(), second.onDisk()]).toEqual([ENV, ENV]);
});

test("no page shows part of a secret, and the pages join to the whole", async () => {
  const text = `${"-".repeat(230)} ${TOKEN} ${"-".repeat(100)}`;
  const { call, read, onDisk } = workspace(text, {
    read_file: { risk: "read", paths: ["path"], maxOutputBytes: 500 },
  });
  const [first, offset] = (await read()).split(/\n\[\d+ more bytes\. Continue with offset (\d+)/);
  const content = first + (await read({ offset: Number(offset) }));
  expect(content).toMatch(new RegExp(`^-+ ${MASK.source} -+$`));
  expect(await read({ offset: 236 })).toMatch(/^ -+$/);
  expect([(await call("write_file", { content })).code, onDisk()]).toEqual(["ok", text]);
});
