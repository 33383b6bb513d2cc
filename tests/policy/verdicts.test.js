import { expect, test } from "vitest";
import { checkerFor, toolChecker } from "./support.js";

test.each([
  [{ risk: "read" }, "allow", "allowed"],
  [{ risk: "network" }, "agent", "signature_required"],
  [{ risk: "write" }, "agent", "signature_required"],
  [{ risk: "destructive" }, "passkey", "passkey_required"],
  [{ risk: "read", approval: "agent" }, "agent", "signature_required"],
  [{ risk: "write", approval: "passkey" }, "passkey", "passkey_required"],
  [{ risk: "code_exec" }, "agent", "signature_required"],
  [{ risk: "code_exec", runner: "external" }, "passkey", "passkey_required"],
  [{ risk: "code_exec", runner: "external", approval: "agent" }, "agent", "signature_required"],
])("%j gives %s", (tool, verdict, reason) => {
  expect(toolChecker(tool)({})).toMatchObject({ verdict, reason });
});

test.each(["other", "Read", "constructor", "__proto__", ""])("%s has no policy", (name) => {
  const check = checkerFor({ tools: { read: { risk: "read" }, "list_*": { risk: "read" } } });
  expect(check(name, {})).toMatchObject({ verdict: "deny", reason: "no_policy" });
});

test("allow denies, autoApprove asks a person, and both say why", () => {
  const check = toolChecker({
    risk: "write",
    allow: { amount: { max: 5000 } },
    autoApprove: { amount: { max: 100 } },
  });
  expect(check({ amount: 100 }).verdict).toBe("agent");
  expect(check({ amount: 101 })).toMatchObject({ verdict: "passkey", reason: "outside_auto_approve" });
  expect(check({ amount: 101 }).message).toContain('"amount" must be a number of at most 100');
  expect(check({ amount: 5001 })).toMatchObject({ verdict: "deny", reason: "condition_failed" });
  expect(check({ amount: 5001 }).message).toContain("at most 5000");
});

test("maxRisk denies only what is above it", () => {
  expect(toolChecker({ risk: "write" }, { maxRisk: "write" })({}).verdict).toBe("agent");
  expect(toolChecker({ risk: "destructive" }, { maxRisk: "write" })({}).reason).toBe("risk_ceiling");
});

test.each([
  [{ risk: "write", capabilities: ["pay", "mail"] }, ["pay", "mail"]],
  [{ risk: "network" }, ["network"]],
  [{ risk: "read", paths: ["path?"] }, ["filesystem.read"]],
  [
    { risk: "write", paths: ["path?"], urls: ["url?"], allowedDomains: ["*"] },
    ["filesystem.write", "network"],
  ],
  [{ risk: "code_exec", runner: "external" }, ["code.exec"]],
])("%j needs all of %j", (tool, needed) => {
  const checkWith = (capabilities) => toolChecker(tool, { capabilities, workspaceRoot: "." })({});
  expect(checkWith(needed).verdict).not.toBe("deny");
  expect(checkWith(needed.slice(1))).toMatchObject({ verdict: "deny", reason: "missing_capability" });
  expect(checkWith(needed.slice(1)).message).toContain(needed[0]);
});

test.each([false, true])("an exact name wins, then the narrowest glob (reversed: %s)", (reversed) => {
  const entries = [
    ["*", { risk: "destructive" }],
    ["db.*", { risk: "write" }],
    ["db.get_*", { risk: "read" }],
    ["db.get_keys", { risk: "destructive" }],
    ["*_all", { risk: "network" }],
    ["*_one", { risk: "read" }],
  ];
  const check = checkerFor({ tools: Object.fromEntries(reversed ? entries.toReversed() : entries) });
  expect(check("db.get_user", {}).verdict).toBe("allow");
  expect(check("db.get_keys", {}).verdict).toBe("passkey");
  expect(check("db.put/user", {}).verdict).toBe("agent");
  expect(check("dbxget_user", {}).verdict).toBe("passkey");
  expect(check("db.get_one", {}).verdict).toBe("allow");
  expect(check("db.get_all", {})).toMatchObject({ verdict: "deny", reason: "ambiguous_policy" });
});

test("changing the policy object afterwards changes nothing", () => {
  const tool = { risk: "write", paths: ["path"], allow: { to: { oneOf: ["ann"] } } };
  const check = toolChecker(tool, { workspaceRoot: "." });
  tool.allow.to.oneOf.push("bob");
  tool.paths.pop();
  expect(check({ to: "bob", path: "a" }).reason).toBe("condition_failed");
  expect(check({ to: "ann", path: "../a" }).reason).toBe("path_outside_workspace");
});

test.each([
  [0, "signature_required"],
  [1000, "signature_required"],
  [[400, 600], "signature_required"],
  [1000.01, "limit_exceeded"],
  [[600, 600], "limit_exceeded"],
  [[2000, -1500], "invalid_amount"],
  ...[-1, "5", null, undefined, Number.NaN, Infinity, []].map((amount) => [amount, "invalid_amount"]),
])("a summed amount of %j gives %s", (amount, reason) => {
  const check = toolChecker({ risk: "write", limits: [{ sum: "amount", max: 1000, per: "24h" }] });
  expect(check({ amount }).reason).toBe(reason);
});
