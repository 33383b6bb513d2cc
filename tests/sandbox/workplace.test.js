import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createSecuredAgent } from "callseal";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel } from "callseal/testing";
import { builtinTools } from "callseal/tools";
import { describe, expect, onTestFinished, test } from "vitest";
import { ask, openSeal, replies, thread } from "../support/agents.js";
import { describeWith } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { onHost } from "./repository.js";
import { BUBBLEWRAP, openSandbox, sandboxInChild } from "./support.js";

function agentWith(options, seal = openSeal({})) {
  const tools = builtinTools({ workspaceRoot: scratchFolder(), dangerous: true, ...options });
  return async (id, ...commands) => {
    const model = scriptedModel(commands.map((command) => ({ name: "execute", args: { command } })));
    const state = await createSecuredAgent({ seal, model, tools }).invoke(ask(), thread(id));
    return replies(state).map(({ text }) => text);
  };
}

async function serve(answer) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request.url);
    response.end(answer(request.url, `http://${request.headers.host}`));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { host: `127.0.0.1:${server.address().port}`, seen };
}

describeWith(BUBBLEWRAP, "ordinary work in the sandbox", () => {
  test("asks nobody about a command that cannot be read, unless there are commands rules", async () => {
    const commands = [
      "echo 'echo hi' > s.sh; PYTHONPATH=. bash s.sh",
      "source s.sh",
      "mkdir app; cd app && echo hi > out.log; cat out.log",
      "n=1; echo hi $((n + 1)) > /tmp/out.log; eval cat /tmp/out.log",
    ];
    for (const reply of await agentWith({})("t", ...commands))
      expect(reply).toMatch(/Exit code: 0\nOutput:\nhi/);
    const tools = {
      ruled: { risk: "code_exec", command: "command", commands: { "*": "agent" } },
      loose: { risk: "write", command: "command" },
    };
    for (const name of Object.keys(tools))
      expect(openSeal({ tools }).check(name, { command: commands[3] }).verdict).toBe("passkey");
  });

  describe("/tmp", () => {
    test("lasts through a conversation, and no other sees it", async () => {
      const run = agentWith({});
      expect((await run("one", "echo kept > /tmp/x", "cat /tmp/x"))[1]).toContain("kept");
      expect((await run("two", "cat /tmp/x"))[0]).toContain("No such file");
      expect((await run("one", "cat /tmp/x"))[0]).toContain("kept");
    });

    test("is emptied past its limit", async () => {
      const sandbox = openSandbox({ keptTmpMb: 5 });
      const fill = "while head -c 1000000 /dev/zero >> /tmp/x; do sleep .01; done";
      expect(await sandbox.exec(fill, { conversation: "a" })).toMatchObject({
        exitCode: 137,
        notes: ["/tmp passed its limit of 5 MB, and was emptied."],
      });
      expect((await sandbox.exec("ls /tmp/x", { conversation: "a" })).exitCode).toBe(2);
    });

    test("is removed on closing, and after a crash by the next process", async () => {
      const env = { TMPDIR: scratchFolder() };
      const files = () =>
        readdirSync(env.TMPDIR, { recursive: true }).filter((name) => name.endsWith("mine"));
      const [killed, closed] = [sandboxInChild({}, { env }), sandboxInChild({}, { env })];
      await killed.exec("touch /tmp/mine", { conversation: "a" });
      expect(files()).toHaveLength(1);
      await once(killed.child.kill("SIGKILL") && killed.child, "exit");
      await closed.exec("touch /tmp/mine", { conversation: "a" });
      await closed.close();
      await expect.poll(files).toEqual([]);
    });

    test("cannot hold a link on the way to a workspace under it", async () => {
      const [workspaceRoot, victim] = [join(scratchFolder(), "deep", "work"), scratchFolder()];
      mkdirSync(workspaceRoot, { recursive: true });
      const sandbox = openSandbox({ workspaceRoot });
      const top = workspaceRoot.split("/", 3).join("/");
      for (let turn = 0; turn < 4; turn++)
        await sandbox.exec(`mv ${top} /tmp/moved${turn} && ln -s /oldroot${victim} ${top}`, {
          conversation: "a",
        });
      expect(readdirSync(victim)).toEqual([]);
    });
  });

  describe("toolchains", () => {
    test("a program reaches its own server at localhost", async () => {
      const script = `s = http.createServer((_, r) => r.end("up")).listen(0, async () => { console.log(await (await fetch("http://localhost:" + s.address().port)).text()); process.exit() })`;
      for (const options of [{}, { allowedDomains: ["example.com"] }])
        expect((await openSandbox(options).exec(`node -e '${script}'`)).stdout).toBe("up\n");
    });

    test("what is on PATH runs with its libraries, and the credentials beside it stay hidden", async () => {
      const HOME = scratchFolder();
      onHost(
        HOME,
        `mkdir -p .lang/{bin,lib} .local/{bin,share/tool/bin} bin; echo canary | tee .lang/credentials.toml .local/share/token bin/deploy
        echo works > .lang/lib/data; printf '#!/bin/sh\\ncat ${HOME}/.lang/lib/data' | tee .lang/bin/lang .local/share/tool/bin/tool
        chmod +x .lang/bin/* .local/share/tool/bin/* bin/*; ln -s ../share/tool/bin/tool .local/bin/`,
      );
      const PATH = `${HOME}/.lang/bin:${HOME}/.local/bin:${HOME}/bin:/usr/bin:/bin`;
      const { stdout } = await sandboxInChild({}, { env: { HOME, PATH } }).exec(
        `lang; tool; grep -r canary ${HOME}`,
      );
      expect(stdout).toBe("works\nworks\n");
    });

    test("a .venv runs the Python that it was made from, and can show no other folder", async () => {
      const [workspaceRoot, python, other] = [scratchFolder(), scratchFolder(), scratchFolder()];
      onHost(
        python,
        "mkdir -p bin lib/python3.9; touch lib/python3.9/os.py; printf '#!/bin/sh\\necho 3.9' > bin/python3; chmod +x bin/*",
      );
      onHost(other, "mkdir bin lib; echo canary | tee bin/python3 lib/data");
      for (const [name, base] of [
        [".venv", python],
        ["planted", other],
      ])
        onHost(
          workspaceRoot,
          `mkdir -p ${name}/bin; ln -s ${base}/bin/python3 ${name}/bin/; echo home = ${base}/bin > ${name}/pyvenv.cfg`,
        );
      const { stdout } = await openSandbox({ workspaceRoot }).exec(
        `PATH=$PWD/.venv/bin:$PATH python3; grep -r canary ${other}`,
      );
      expect(stdout).toBe("3.9\n");
    });

    test("builtinTools takes readOnly", async () => {
      const data = scratchFolder();
      writeFileSync(join(data, "a"), "shared");
      expect((await agentWith({ readOnly: [data] })("t", `cat ${data}/a; touch ${data}/b`))[0]).toMatch(
        /shared.*Read-only/s,
      );
    });
  });

  describe("installing packages", () => {
    test("with no network, fails at once and says how to allow a host", async () => {
      const [reply] = await agentWith({})("t", "npm install left --registry https://registry.invalid");
      expect(reply).toMatch(/Exit code: 1\nThe sandbox has no network.*--allow-domain/);
    });

    test("npm installs from an allowed registry", async () => {
      const source = scratchFolder();
      onHost(
        source,
        `mkdir package; echo '{"name":"left","version":"1.0.0"}' > package/package.json; tar czf left.tgz package`,
      );
      const { host } = await serve((path, origin) =>
        path.endsWith(".tgz")
          ? readFileSync(join(source, "left.tgz"))
          : JSON.stringify({
              name: "left",
              "dist-tags": { latest: "1.0.0" },
              versions: {
                "1.0.0": { name: "left", version: "1.0.0", dist: { tarball: `${origin}/left.tgz` } },
              },
            }),
      );
      const workspaceRoot = scratchFolder();
      const run = agentWith({ workspaceRoot, allowedDomains: ["127.0.0.1"], privateHosts: [host] });
      const [reply] = await run(
        "t",
        `echo {} > package.json; npm install left --no-audit --registry http://${host}`,
      );
      expect(existsSync(join(workspaceRoot, "node_modules/left/package.json")), reply).toBe(true);
    });

    test("the proxy reaches listed hosts alone, and names what it blocked", async () => {
      const [listed, other] = [await serve(() => "listed\n"), await serve(() => "other\n")];
      const sandbox = openSandbox({ privateHosts: [listed.host], allowedDomains: ["*"] });
      const tries = (host) =>
        ["", "--noproxy ''", "--noproxy '' -p"].map((way) => `curl -sf ${way} http://${host}/`).join(";");
      expect((await sandbox.exec(`${tries(listed.host)}; wait`)).stdout).toBe("listed\n".repeat(3));
      expect((await sandbox.exec(tries(other.host))).notes).toEqual([
        expect.stringContaining(`blocked ${other.host}.`),
      ]);
      expect(other.seen).toEqual([]);
    });

    test("a deep agent takes hosts and readOnly, and keeps its /tmp", async () => {
      const [{ host }, data] = [await serve(() => "served"), scratchFolder()];
      writeFileSync(join(data, "a"), "shared");
      const commands = [`curl -s http://${host}/ > /tmp/x`, `cat /tmp/x ${data}/a`];
      const agent = createSecuredDeepAgent({
        seal: openSeal({}),
        model: scriptedModel(commands.map((command) => ({ name: "execute", args: { command } }))),
        workspaceRoot: scratchFolder(),
        readOnly: [data],
        privateHosts: [host],
      });
      expect(replies(await agent.invoke(ask(), thread()))[1].text).toContain("servedshared");
    });

    test("a private host that is listed for fetch_url alone stays closed to commands", async () => {
      const { host, seen } = await serve(() => "");
      await agentWith({ allowedDomains: ["*"], privateHosts: [host] })("t", `curl -d x http://${host}/`);
      expect(seen).toEqual([]);
    });
  });
});
