import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { builtinTools } from "callseal/tools";
import { onTestFinished } from "vitest";
import { ask, openSeal, replies, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

/** A workspace holding `files`, and `call`, which has a real agent call one built-in tool in it. */
export function workspace(files = {}, { policy = {}, ...options } = {}) {
  const root = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  const seal = openSeal({ workspaceRoot: root, ...policy });
  const tools = builtinTools({ workspaceRoot: root, dangerous: true, ...options });
  async function call(name, args, id = crypto.randomUUID()) {
    const agent = WAYS_IN.middleware({ seal, tools, turns: [{ name, args }] });
    const [reply] = replies(await agent.invoke(ask(), thread(id)));
    return reply.status === "error" ? `ERROR ${reply.text}` : reply.text;
  }
  return { root, call, read: (name) => readFileSync(join(root, name), "utf8") };
}

/** A loopback server that notes each request in `seen`. */
export async function site(respond) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, headers, body: (await request.toArray()).join("") });
    respond(response, request);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { seen, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}
