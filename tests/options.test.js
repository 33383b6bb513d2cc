import { createSeal, isolatedTool } from "callseal";
import { browserTools } from "callseal/browser";
import { createCrew } from "callseal/crew";
import { deepseekModel, fillInMiddle, getBalance, runBatch, stablePrefix } from "callseal/deepseek";
import { connectMcp } from "callseal/mcp";
import { createContainer, createSandbox } from "callseal/sandbox";
import { createService } from "callseal/service";
import { builtinTools, guardedFetch } from "callseal/tools";
import { describe, expect, test } from "vitest";

const LOCAL = "http://localhost:1";
const api = { apiKey: "unused", baseURL: LOCAL };
const member = { role: "writer", goal: "write" };
const tasks = { draft: { description: "Draft.", agent: "a" } };
const fields = { schema: {}, module: import.meta.url };

// Each row: what takes the options, one option's path, and what that must be.
describe.each([
  ["createSeal", createSeal, "redact", "true or false"],
  ["a seal's service", (service) => createSeal({ service }), "service.deadlineMs", "a number"],
  ["isolatedTool", (more) => isolatedTool({ ...fields, ...more }), "name", "text that is not blank"],
  ["createService", (more) => createService({ url: LOCAL, ...more }), "retentionDays", "a whole number"],
  ["createSandbox", createSandbox, "backend", '"bubblewrap" or "sandbox-runtime"'],
  ["createContainer", (more) => createContainer({ image: "any", ...more }), "hidden", "a list of paths"],
  ["builtinTools", builtinTools, "searchUrl", "a URL"],
  ["guardedFetch", (more) => guardedFetch(LOCAL, more), "privateHosts", "a list of hosts"],
  ["browserTools", browserTools, "workspaceRoot", "a folder's path"],
  ["connectMcp", (more) => connectMcp({ servers: {}, ...more }), "lockFile", "a path"],
  ["an MCP server", (more) => connectMcp({ servers: { a: { url: LOCAL, ...more } } }), "maxRisk", '"read"'],
  [
    "a crew's agent",
    (more) => createCrew({ agents: { a: { ...member, ...more } }, tasks }),
    "agents.a.maxSteps",
    "a whole number from 1 to 10000",
  ],
  ["deepseekModel", (more) => deepseekModel({ ...api, ...more }), "maxRetries", "a whole number from 0"],
  ["stablePrefix", stablePrefix, "maxTokens", "a whole number from 1000 up"],
  ["getBalance", (more) => getBalance({ ...api, ...more }), "signal", "an AbortSignal"],
  ["fillInMiddle", (more) => fillInMiddle({ ...api, prompt: "a", ...more }), "suffix", "text"],
  ["runBatch", (more) => runBatch([], { ...api, ...more }), "onResult", "a function"],
])("%s", (_, take, path, expected) => {
  const name = path.split(".").at(-1);
  const refusal = async (options) => {
    const error = await (async () => take(options))().catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "invalid_option" });
    return error.message;
  };

  test("says what an option must be, and never repeats its value", async () => {
    const message = await refusal({ [name]: { key: "hunter2" } });
    expect(message).toContain(`"${path}" must be ${expected}`);
    expect(message).not.toContain("hunter2");
  });

  test("suggests the name that was meant", async () => {
    expect(await refusal({ [`${name}x`]: 1 })).toContain(`no option "${path}x". Did you mean "${name}"?`);
  });

  test("lists its options when no name is near", async () => {
    expect(await refusal({ zzzzzz: 1 })).toMatch(new RegExp(`It takes: .*${name}`));
  });
});
