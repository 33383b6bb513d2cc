import { once } from "node:events";
import { createServer } from "node:http";
import { createSandbox } from "callseal/sandbox";
import { expect, onTestFinished, test } from "vitest";
import { jailSuite } from "../support/jail-suite.js";
import { describeWith, findProgram } from "../support/programs.js";
import { BUBBLEWRAP, openSandbox } from "./support.js";

const backend = "sandbox-runtime";
const needs = {
  path: BUBBLEWRAP.path && findProgram(["socat"]) && findProgram(["rg"]) && findProgram(["curl"]),
  name: "bubblewrap, socat, ripgrep and curl",
  install: "sudo apt install bubblewrap socat ripgrep curl",
};

describeWith(needs, backend, () => {
  jailSuite((options) => createSandbox({ ...options, backend, memoryMb: 256 }));

  test("reaches a listed host and no other", async () => {
    const server = createServer((_, response) => response.end("served")).listen(0, "127.0.0.1");
    onTestFinished(() => server.close());
    await once(server, "listening");
    const command = `curl -sf --retry 2 --retry-connrefused --noproxy '' http://127.0.0.1:${server.address().port}`;
    const listed = await openSandbox({ backend, allowedDomains: ["127.0.0.1"] }).exec(command);
    expect(listed.stdout).toBe("served");
    const unlisted = await openSandbox({ backend, allowedDomains: ["listed.invalid"] }).exec(command);
    expect(unlisted).toMatchObject({ stdout: "", exitCode: 22 });
  });
});
