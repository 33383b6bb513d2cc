import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { policyJsonSchema } from "../../dist/internals/policy.js";
import { scratchFolder } from "../support/scratch.js";
import { checkerFor, refusalOf } from "./support.js";

function saved(name, content) {
  const file = join(scratchFolder(), name);
  writeFileSync(file, content);
  return file;
}

const fetching = { urls: ["url"], allowedDomains: ["example.com"] };

test.each([
  [{ risk: undefined }, "risk: it is required"],
  [{ risk: "Read" }, 'Did you mean "read"?'],
  [{ autoAprove: {} }, 'autoAprove: unknown key "autoAprove". Did you mean "autoApprove"?'],
  [{ timeout: 5 }, 'Did you mean "timeoutMs"?'],
  [{ paths: "path" }, 'Did you mean ["path"]?'],
  [{ allow: { a: { maximum: 5 } } }, 'allow.a.maximum: unknown key "maximum". Did you mean "max"?'],
  [{ allow: { a: { amount: { max: 5 } } } }, "Name a nested argument with a dot"],
  [{ allow: { a: { max: "5" } } }, 'allow.a.max: expected a number, but found "5"'],
  [{ allow: { a: { min: 0, max: undefined } } }, "allow.a.max: expected a number"],
  [{ allow: { a: { min: 2, max: 1 } } }, "min (2) is above max (1)"],
  [{ allow: { a: { max: 1, glob: "*" } } }, "Keep one kind"],
  [{ allow: { a: { not: {} } } }, "allow.a.not: the condition is empty"],
  [{ allow: { a: { pattern: "a)|(b" } } }, "allow.a.pattern: Invalid regular expression"],
  [{ allow: { "a[0]": { max: 1 } } }, "must be an argument's name"],
  [{ autoApprove: {} }, "it has no conditions"],
  [{ approval: "none" }, "can only be raised"],
  [{ risk: "destructive", autoApprove: { a: { max: 1 } } }, "every call of this tool needs a passkey"],
  [{ risk: "code_exec", runner: "inProcess" }, "cannot run in process"],
  [{ cache: true, idempotent: true }, "can be cached"],
  [{ risk: "network", cache: true }, "can be cached"],
  [{ paths: ["path"] }, "set workspaceRoot"],
  [{ workspaceRoot: "." }, "add paths"],
  [{ paths: ["p"], workspaceRoot: ".", allow: { p: { not: { glob: "/srv/**" } } } }, "can never match"],
  [{ urls: ["url"] }, "add allowedDomains"],
  [{ allowedDomains: ["example.com"] }, "add urls"],
  [{ ...fetching, paths: ["url"] }, "listed twice"],
  [{ ...fetching, allowedDomains: ["https://example.com/"] }, 'Did you mean "example.com"?'],
  [{ limits: [{ calls: 1, per: "day" }] }, 'limits[0].per: must be "thread" or a window'],
  [{ limits: [{ sum: "a", per: "1h" }] }, "limits[0].max: expected a number"],
  [
    {
      limits: [
        { calls: 1, per: "24h" },
        { calls: 2, per: "1d" },
      ],
    },
    "limits[1]: an earlier limit",
  ],
  [{ approvalTimeoutMs: 8 * 86_400_000 }, "604800000"],
  [
    { examples: [{ args: {}, verdict: "deny" }] },
    'examples[0]: the example expects "deny", but the verdict is "agent"',
  ],
])("%j is refused at start-up", (fields, advice) => {
  const message = refusalOf({ tools: { pay: { risk: "write", ...fields } } });
  expect(message).toContain("at tools.pay.");
  expect(message).toContain(advice);
});

test("mistakes outside a tool's entry are refused too", () => {
  expect(refusalOf({ tool: {} })).toContain('Did you mean "tools"?');
  expect(refusalOf({ version: "1" })).toContain("Did you mean 1?");
  expect(refusalOf({ version: 2 })).toContain("at version");
  expect(refusalOf({ tools: { "{a,b}": { risk: "read" } } })).toContain("the only wildcard");
});

const YAML = "version: 1\ntools:\n  pay:\n    risk: write\n    allow:\n      amount: { max: 5 }\n";
const JSON_TEXT = JSON.stringify(
  { tools: { pay: { risk: "write", allow: { amount: { max: 5 } } } } },
  null,
  "\t",
);

test.each([
  ["policy.yaml", YAML],
  ["old-mac.yaml", YAML.replaceAll("\n", "\r")],
  ["policy.yml", `\uFEFF\n${YAML.replaceAll("\n", "\r\n")}`],
  ["merged.yaml", "tools:\n  a: &a { risk: write, allow: { amount: { max: 5 } } }\n  pay: { <<: *a }"],
  ["POLICY.YAML", `# Jose\u0301\n${YAML.replaceAll("\n", " \t\n")}\n\n`],
  ["policy.json", JSON_TEXT],
  ["old-mac.json", `${JSON_TEXT.replaceAll("\n", "\r")}\r\r`],
  ["POLICY.JSON", `\uFEFF${JSON_TEXT.replaceAll("\n", "\r\n")}`],
])("%s loads", (name, content) => {
  const check = checkerFor(saved(name, content));
  expect([5, 6].map((amount) => check("pay", { amount }).verdict)).toEqual(["agent", "deny"]);
});

test.each([
  ["policy.yaml", YAML.replace("max", "mx"), /policy\.yaml:6\).*Did you mean "max"/],
  ["policy.yaml", `${YAML}    approval: none\n`, /policy\.yaml:7\).*only be raised/],
  ["policy.json", JSON_TEXT.replace("risk", "risc"), /policy\.json:4\).*Did you mean "risk"/],
  ["policy.yaml", `${YAML}  pay: { risk: read }\n`, /unique at line 7/],
  ["policy.json", '{"tools": {},\n"tools": {}}', /unique at line 2/],
  ["policy.json", JSON_TEXT.slice(0, -1), /at line \d+/],
  ["policy.yaml", `${YAML}---\n${YAML}`, /multiple documents/],
  ["policy.yaml", YAML.replace("{ max: 5 }", "&a { not: *a }"), /alias is inside its own anchor at line 6/],
  [
    "policy.yaml",
    YAML.replace("{ max: 5 }", `${"{not: ".repeat(200)}1${"}".repeat(200)}`),
    /nested more than 100/,
  ],
  ["policy.json", `// Payments\n${JSON_TEXT}`, /line 1, column 1: JSON has no comments/],
  ["policy.yaml", YAML.replace("    risk", "\trisk"), /Tabs are not allowed as indentation at line 4/],
  ["policy.yaml", YAML.replace(": ", ":\u00a0"), /no-break or wide space .* at line 1, column 9/],
  ["policy.yaml", YAML.replace("max: 5", "not: { oneOf: [Jose\u0301] }"), /accent are separate .* at line 6/],
  ["policy.yaml", YAML.replace("max", "mx").replaceAll("\n", "\r"), /policy\.yaml:6\)/],
  ["policy.yaml", Buffer.from(`# caf\xe9\n${YAML}`, "latin1"), /utf-8/],
  ["policy.yaml", "# nothing\n", /it is empty/],
  ["policy.yaml", Buffer.from(`\uFEFF${YAML}`, "utf16le"), /utf-8/],
])("a bad %s names the cause (%#)", (name, content, cause) => {
  expect(refusalOf(saved(name, content))).toMatch(cause);
});

test("a missing file and a folder are refused", () => {
  expect(refusalOf(join(scratchFolder(), "policy.yaml"))).toContain("no such file");
  expect(refusalOf(scratchFolder())).toContain("not a file");
});

test("policy.schema.json is current (node scripts/write-policy-schema.js)", () => {
  const published = readFileSync(new URL("../../policy.schema.json", import.meta.url), "utf8");
  expect(JSON.parse(published)).toEqual(policyJsonSchema());
});

test("every YAML policy in the manual loads, with its examples", () => {
  const manual = readFileSync(new URL("../../docs/policy.md", import.meta.url), "utf8");
  const policies = [...manual.matchAll(/```yaml\n(.*?)```/gs)];
  expect(policies.length).toBeGreaterThan(0);
  for (const [, text] of policies) expect(() => checkerFor(saved("policy.yaml", text))).not.toThrow();
});
