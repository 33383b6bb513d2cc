import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { call, project, threadIn } from "./agent-support.js";

test("one message runs safely to its end, and its thread resumes in that folder alone", async () => {
  const { run, home, model } = await project([
    call("read_file", { path: "../outside" }),
    call("execute", { command: "printf 'a\\033[2Jb'" }),
    "One\u001b[2J\n✓ two",
  ]);
  const { status, stdout, stderr } = await run(["--message", "First."]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).toContain("✗ read_file ../outside · refused");
  expect(stdout).toContain("a<U+001B>[2Jb");
  expect(stdout).toContain("  One<U+001B>[2J\n  ✓ two\n");
  expect(stdout).toMatch(/3 requests · .* tokens .* \$0\.\d+/);
  const [file] = readdirSync(join(home, "threads"));
  expect(statSync(join(home, "threads", file)).mode & 0o777).toBe(0o600);

  const again = ["--thread", threadIn(stdout), "--message", "Second."];
  expect((await run(again)).stdout).toContain("4 requests");
  expect(JSON.stringify(model.requests.at(-1).body.messages)).toMatch(/First\..*Second\./);
  expect((await run(again, {}, scratchFolder())).stderr).toContain("This folder has no thread");
});

test.each([
  [{ CALLSEAL_MODEL: "" }, "--model deepseek:deepseek-flash"],
  [{ DEEPSEEK_API_KEY: "" }, "export DEEPSEEK_API_KEY="],
  [{ CALLSEAL_MODEL: "", FORTSIGNAL_MODEL: "groq:any" }, "npm install @langchain/groq"],
  [{ CALLSEAL_HOME: "data/callseal" }, "keeps its keys and audit log in"],
])("with %o it says what to do", async (env, advice) => {
  const { status, stderr } = await (await project([])).run(["--message", "Hello."], env);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining(advice) });
});

test("a provider that is installed only in the user's folder is found, and asked for its key", async () => {
  const { run, folder } = await project([]);
  const provider = join(folder, "node_modules/@langchain/groq");
  mkdirSync(provider, { recursive: true });
  writeFileSync(join(provider, "package.json"), '{ "type": "module", "exports": "./index.js" }');
  writeFileSync(
    join(provider, "index.js"),
    `import { ChatOpenAI } from "${new URL("../../node_modules/@langchain/openai/dist/index.js", import.meta.url)}";
    const { DEEPSEEK_BASE_URL: baseURL, GROQ_API_KEY: apiKey } = process.env;
    export class ChatGroq extends ChatOpenAI {
      constructor(fields) { super({ ...fields, apiKey, configuration: { baseURL } }); }
    }`,
  );
  const args = ["--model", "groq:any", "--message", "Hello."];
  expect((await run(args)).stderr).toContain("export GROQ_API_KEY=");
  expect((await run(args, { GROQ_API_KEY: "stand-in-key" })).stdout).toMatch(/Done\..*no price known/s);
});

test("a provider's error is shown as text, with status 1", async () => {
  const { run } = await project([{ status: 400, message: "No\u001b[2J" }]);
  const { status, stdout } = await run(["--message", "Hello."]);
  expect(status).toBe(1);
  expect(stdout).toMatch(/Stopped: .*No<U\+001B>\[2J/);
});

test("the manual's policy loads, and write_file cannot change it", async () => {
  const manual = readFileSync(new URL("../../docs/coding-agent.md", import.meta.url), "utf8");
  const policy = /agent-policy\.yaml\n(.*?)```/s.exec(manual)[1];
  const turns = [call("write_file", { path: "policy.yaml", content: "tools: {}" })];
  const { run, folder } = await project(turns, { "policy.yaml": policy });
  const { stdout, stderr } = await run(["--policy", "policy.yaml", "--message", "Hello."]);
  expect(stderr).toBe("");
  expect(stdout).toContain("✗ write_file policy.yaml · refused");
  expect(readFileSync(join(folder, "policy.yaml"), "utf8")).toBe(policy);
});
