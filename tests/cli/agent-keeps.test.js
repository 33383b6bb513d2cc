import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { call, project, threadIn } from "./agent-support.js";

test("/undo deletes nothing that it has no copy of", async () => {
  const command = "mv data.bin moved.bin && mv lib vendor && echo x > new.txt";
  const { folder, run } = await project([call("execute", { command }), { content: "Done." }], {
    "data.bin": Buffer.alloc(21 * 2 ** 20),
  });
  mkdirSync(join(folder, "lib/.git"), { recursive: true });
  writeFileSync(join(folder, "lib/.git/unpushed"), "work");
  const thread = threadIn((await run(["--message", "Tidy up."])).stdout);
  expect(existsSync(join(folder, "new.txt"))).toBe(true);
  const { stdout } = await run(["--thread", thread, "--message", "/undo"]);
  const paths = ["new.txt", "moved.bin", "vendor/.git/unpushed"];
  expect(paths.filter((path) => existsSync(join(folder, path)))).toEqual(paths.slice(1));
  expect(stdout).toContain("Left as it is: moved.bin");
}, 60_000);

async function serve(handler) {
  const server = createServer(handler);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

test("--allow-domain and --read-only open what they name", async () => {
  const host = await serve((_request, response) => response.end("from the registry\n"));
  const shared = scratchFolder();
  writeFileSync(join(shared, "a"), "from outside\n");
  const command = `curl -sS -m 5 http://${host}/; cat ${shared}/a; touch ${shared}/b`;
  const turns = [call("execute", { command }), { content: "Done." }];
  const [open, closed] = [await project(turns), await project(turns)];
  const [{ stdout }, without] = await Promise.all([
    open.run(["--allow-domain", host, "--read-only", shared, "--message", "Go."]),
    closed.run(["--message", "Go."]),
  ]);
  expect(stdout).toContain("from the registry");
  expect(stdout).toContain("from outside");
  expect(without.stdout).not.toMatch(/from the registry|from outside/);
  expect(existsSync(join(shared, "b"))).toBe(false);
}, 60_000);

test("a thread that overflows the model's context is summarised and carries on", async () => {
  const turns = ["word ".repeat(6000), ...Array(6).fill("Short.")].map((content) => ({ content }));
  const { run, model } = await project(turns);
  const thread = threadIn((await run(["--message", "One."])).stdout);
  const host = await serve(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    if (body.toString().split("word ").length > 4000) {
      response.writeHead(400, { "content-type": "application/json" });
      return response.end('{"error":{"message":"The maximum context length was passed."}}');
    }
    const headers = { authorization: request.headers.authorization, "content-type": "application/json" };
    const reply = await fetch(model.baseURL + request.url, { method: "POST", headers, body });
    response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") });
    response.end(await reply.text());
  });
  const args = ["--thread", thread, "--message", "Two."];
  const { status, stdout } = await run(args, { DEEPSEEK_BASE_URL: `http://${host}` });
  expect(stdout).toMatch(/was summarised.*Short\./s);
  expect(status).toBe(0);
}, 60_000);

test("rustup finds the folder that it would otherwise have to make, and no credential", async () => {
  const rustup = scratchFolder();
  for (const name of ["toolchains", "update-hashes"]) mkdirSync(join(rustup, name));
  writeFileSync(join(rustup, "credentials.toml"), "token");
  const command = "echo $(ls $RUSTUP_HOME)";
  const { run } = await project([call("execute", { command }), { content: "Done." }]);
  const { stdout } = await run(["--message", "Go."], { RUSTUP_HOME: rustup });
  expect(stdout).toContain("toolchains update-hashes");
  expect(stdout).not.toContain("credentials.toml");
}, 60_000);
