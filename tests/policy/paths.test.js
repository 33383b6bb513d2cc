import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { checkerFor, toolChecker } from "./support.js";

function workspace(tool = {}) {
  const folder = scratchFolder();
  const root = join(folder, "work");
  for (const name of ["work/docs/deep", "work/private", "work-other"]) {
    mkdirSync(join(folder, name), { recursive: true });
  }
  const links = {
    out: "../work-other",
    dangling: "../work-other/new.txt",
    chain: "dangling",
    deep: "docs/deep",
    planned: "docs/new.txt",
    loop: "missing/../loop",
    "docs/shortcut": "../private",
    keys: "state/home",
    "../alias": "work",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
  const policy = { risk: "read", paths: ["path"], ...tool };
  return {
    root,
    check: toolChecker(policy, { workspaceRoot: join(folder, "alias") }, join(root, "state/home")),
  };
}

test.each([
  ...["docs", "docs/new/file.txt", "..notes", "deep/../a", "planned", "../work/a", "state/homework"].map(
    (path) => [path, "allowed"],
  ),
  ...[
    "..",
    "../work-other/a",
    "/",
    "~/a",
    "out",
    "out/new/a",
    "out/../a",
    "missing/../out/a",
    "dangling",
    "chain",
  ].map((path) => [path, "path_outside_workspace"]),
  ...["state/home", "state/home/agent.key", "keys/agent.key", "state", "."].map((path) => [
    path,
    "path_protected",
  ]),
  ...["loop", "a\0b", "a/".repeat(300), 5, null, undefined, [], {}, [["docs"]]].map((path) => [
    path,
    "invalid_path",
  ]),
  [["docs", "private"], "allowed"],
  [["docs", "out"], "path_outside_workspace"],
])("path %# gives its reason", (path, reason) => {
  expect(workspace().check(Object.freeze({ path })).reason, JSON.stringify(path)).toBe(reason);
});

test("an absolute path inside the root is allowed, until a link leads it out", () => {
  const { root, check } = workspace();
  const args = { path: join(root, "later/a") };
  expect(check(args).verdict).toBe("allow");
  symlinkSync("../work-other", join(root, "later"));
  expect(check(args).reason).toBe("path_outside_workspace");
});

test("conditions judge the real location, relative to the root", () => {
  const { root, check } = workspace({ allow: { path: { glob: "docs/**" } } });
  for (const path of ["./docs/a", join(root, "docs/a"), "deep/a", "private/../docs/a"]) {
    expect(check({ path }).reason, path).toBe("allowed");
  }
  for (const path of ["docs/../private/a", "docs/shortcut/a"]) {
    expect(check({ path }).reason, path).toBe("condition_failed");
  }
});

test("a name that ends in ? may be left out, and is checked when given", () => {
  const { check } = workspace({ paths: ["edits.file?"] });
  for (const args of [{}, { edits: [] }, { edits: [{ file: null }, { file: "docs/a" }] }]) {
    expect(check(args).reason).toBe("allowed");
  }
  expect(check({ edits: [{}, { file: "out/a" }] }).reason).toBe("path_outside_workspace");
  expect(check({ edits: ["out/a"] }).reason).toBe("invalid_path");
  expect(workspace({ paths: ["files.*?"] }).check({ files: { a: "out/a" } }).reason).toBe("invalid_path");
});

test("a call with too many paths is refused", () => {
  const path = Array.from({ length: 10_001 }, (_, index) => `f${index}`);
  expect(workspace().check({ path }).reason).toBe("invalid_arguments");
});

test("roots start from the policy file, which no tool can reach", () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, "config"));
  const tools = {
    read: { risk: "read", paths: ["path"] },
    move: { risk: "write", paths: ["path"] },
    logs: { risk: "read", paths: ["path"], workspaceRoot: "logs" },
  };
  writeFileSync(join(folder, "config/policy.json"), JSON.stringify({ workspaceRoot: "..", tools }));
  const check = checkerFor(join(folder, "config/policy.json"));
  expect(check("read", { path: join(folder, "a") }).reason).toBe("allowed");
  expect(check("read", { path: "config" }).reason).toBe("allowed");
  expect(check("read", { path: "config/policy.json" }).reason).toBe("path_protected");
  expect(check("move", { path: "config" }).reason).toBe("path_protected");
  expect(check("logs", { path: join(folder, "config/logs/a") }).reason).toBe("allowed");
  expect(check("logs", { path: join(folder, "a") }).reason).toBe("path_outside_workspace");
});
