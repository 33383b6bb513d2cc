import { posix } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { judgeAction } from "../../dist/internals/service.js";

const allows = (pattern, recipient) =>
  "charges" in judgeAction({ allowedRecipients: [pattern] }, { action: "a", recipients: [recipient] });
const joined = (...pieces) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join(""));
const check = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 3000 });

test.each([
  [
    "/ws/*",
    ["/ws", "/ws/a", "//ws/./b/../a", "/ws/my file", "/ws/a..b"],
    ["/wsx", "/ws/../etc", "/ws/%2e%2e/etc", "/ws/..\\etc", "/x;reboot;/../ws/a", "/ws/a b/../../etc"],
  ],
  ["./out/*", ["./out/a", "out/a"], ["out/../a", "/out/a"]],
  ["/*", ["/", "/a"], ["", "a"]],
  ["alice", ["alice"], ["mallory/../alice", "alice ", "Alice"]],
  ["acct_*", ["acct_1"], ["acct_1,other", "acct_1\nother"]],
  ["cat /ws/*", ["cat /ws/a"], ["cat /ws/a; id", "cat /ws/$(id)", "cat /ws/'..'/etc", "cat /ws/\\.\\./etc"]],
  ["a && b", ["a && b"], ["a && b && c"]],
  [
    "*@corp.example",
    ["a@corp.example"],
    ["a@x.example,b@corp.example", "a@x.example@corp.example", "a@x.example,/../b@corp.example"],
  ],
  ["*.corp.example", ["api.corp.example"], ["https://x.example/.corp.example", "x.example#.corp.example"]],
  [
    "https://API.example*",
    ["https://api.example", "HTTPS://api.example:443/a?b=1&c=../d"],
    ["https://api.example.x.example/", "https://api.example@x.example/", "https://api.example\\@x.example/"],
  ],
  [
    "https://api.example/v1/*",
    ["https://api.example/v1/a"],
    ["https://api.example/v1/%2e%2e/b", "https://api.example/v1/..%2fb", "https://api.example/v1/a?\nb"],
  ],
])("%s", (pattern, allowed, refused) => {
  expect([...allowed, ...refused].filter((recipient) => allows(pattern, recipient))).toEqual(allowed);
});

test("a plain path is allowed exactly when it resolves into the folder", () => {
  check(joined("/ws", "/..", "/.", "/", "/a", "x"), (tail) => {
    const path = `/${tail}`;
    expect(allows("/ws/*", path)).toBe(`${posix.resolve(path)}/`.startsWith("/ws/"));
  });
});

test("an allowed path stays in the folder when it is decoded or has backslashes", () => {
  check(joined("/", "..", ".", "%2e", "%2F", "\\", " ", ",", "a", "ws"), (tail) => {
    const path = `/ws/${tail}`;
    if (!allows("/ws/*", path)) return;
    expect(`${posix.resolve(path)}/`).toMatch(/^\/ws\//);
    expect(`${posix.resolve(decodeURIComponent(path).replaceAll("\\", "/"))}/`).toMatch(/^\/ws\//);
  });
});

test("an allowed URL has the pattern's origin", () => {
  check(joined("/", "@", ".", ":", "8", "x.example", "\\", "?", "#", "..", " ", "\t"), (tail) => {
    const url = `https://api.example${tail}`;
    if (allows("https://api.example*", url)) expect(new URL(url).origin).toBe("https://api.example");
  });
});
