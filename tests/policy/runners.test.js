import { join } from "node:path";
import { expect, test } from "vitest";
import { grantable, loadPolicy } from "../../dist/internals/policy.js";
import { scratchFolder } from "../support/scratch.js";
import { refusalOf, toolChecker } from "./support.js";

const load = (tools, top) => loadPolicy({ ...top, tools }, { home: join(scratchFolder(), "home") });

test.each([
  [{ risk: "read" }, ["inProcess", "process", "sandbox"]],
  [{ risk: "destructive", runner: "inProcess" }, ["inProcess", "sandbox", "sandbox"]],
  [{ risk: "write", runner: "process" }, ["denied", "process", "sandbox"]],
  [{ risk: "code_exec" }, ["denied", "sandbox", "sandbox"]],
  [{ risk: "code_exec", runner: "external" }, ["external", "sandbox", "sandbox"]],
  [{ risk: "read", runner: "container", image: "alpine" }, ["denied", "container", "container"]],
])("%j as a closure, a module and a command: %j", (tool, expected) => {
  for (const policy of [load({ tool }), load({ "t*": tool })]) {
    const rules = ["closure", "module", "command"].map((kind) => policy.rule("tool", undefined, kind));
    const runners = rules.map((rule) =>
      rule.decide({}).reason === "runner_unavailable" ? "denied" : rule.runner,
    );
    expect(runners).toEqual(expected);
  }
});

test.each([
  [{ risk: "read", runner: "container" }, "add image"],
  [{ risk: "read", image: "alpine" }, "only runner"],
  [{ risk: "read", runner: "container", image: "--privileged" }, "image name"],
  [{ risk: "write", retries: 1 }, "idempotent"],
  [{ risk: "read", retries: 11 }, "10"],
  [{ risk: "read", privateHosts: ["localhost"] }, "add urls"],
  [{ risk: "read", urls: ["url"], privateHosts: ["*.internal"] }, "exact host"],
])("%j is refused at load", (tool, message) => {
  expect(refusalOf({ tools: { tool } })).toContain(message);
});

test("a private host needs its own entry, with the right port", () => {
  const privateHosts = ["localhost:8080", "Wiki.internal:443", "::1"];
  const check = toolChecker({ risk: "read", urls: ["url"], privateHosts });
  const allowed = ["http://localhost:8080/", "https://wiki.internal/", "http://[::1]:9/"];
  const denied = [
    "http://localhost/",
    "http://wiki.internal/",
    "https://a.wiki.internal/",
    "https://example.com/",
  ];
  expect([...allowed, ...denied].filter((url) => check({ url }).verdict === "allow")).toEqual(allowed);
});

test("a grant covers a command's rule, but not what is unreadable or reaches outside", () => {
  const tool = { risk: "code_exec", command: "command", commands: {}, grant: { calls: 5, minutes: 5 } };
  const rule = load({ tool }, { workspaceRoot: scratchFolder() }).rule("tool", undefined, "command");
  const offer = (command) => grantable({ rule }, { decision: rule.decide({ command }), status: {} });
  expect(["ls", "ls; $x", "ls > /x"].map(offer)).toEqual([
    { risk: "code_exec", calls: 5, minutes: 5 },
    undefined,
    undefined,
  ]);
});
