import fc from "fast-check";
import { expect, test } from "vitest";
import { toolChecker } from "./support.js";

function passing(name, condition, more) {
  const check = toolChecker({ risk: "write", allow: { [name]: condition }, ...more });
  return (value) => check({ [name]: value }).verdict !== "deny";
}

const SEPARATORS = [",", ", ", ";", " ", "\n", "\t", "|", "，", "\u00a0", "\u2028"];
const DECLARED = { destinations: ["value"] };

test.each([
  [
    "value",
    { glob: "*@team.example" },
    ["bob@team.example", "o'neil+x@team.example", "ann@team.example, bob@team.example", "zoë@team.example"],
    [
      "eve@other.example, bob@team.example",
      "eve, bob@team.example",
      "<eve@other.example> bob@team.example",
      "eve@other.example(bob@team.example",
      '"eve@other.example"@team.example',
      "eve%other.example@team.example",
      "eve＠other.example@team.example",
    ],
  ],
  [
    "to",
    { not: { glob: "*@rival.example" } },
    ["bob@team.example", "Bob <bob@team.example>", "a@team.example, b@team.example"],
    [
      "eve@rival.example, bob@team.example",
      "Eve <eve@rival.example>",
      "eve@RIVAL.example",
      "eve@rival.example.",
      "eve@rival.example ",
      "eve@(x)rival.example",
    ],
  ],
  ["phone", { glob: "+1*" }, ["+15550100", "+1 (555) 010-0199"], ["+15550100,+445550100", "+1555 +44555"]],
  ["phone", { not: { glob: "+1900*" } }, ["+1 555 0100"], ["+1 (900) 555", "+1555, +1900555"]],
  ["iban", { glob: "DE*" }, ["DE89 3704 0044 0532 0130 00"], ["DE89370400 GB29601613"]],
  ["payee", { glob: ["Acme*", "Brick, Sons *"] }, ["Acme Tools Ltd.", "Brick, Sons 2"], ["Acme, Eve, Bob"]],
  [
    "host",
    { glob: "*.corp.example" },
    ["db.corp.example"],
    ["other.example db.corp.example", "other.example#.corp.example", "other.example:80?.corp.example"],
  ],
  [
    "url",
    { glob: "https://*.corp.example/**" },
    ["https://a.corp.example/x?y=1,2"],
    ["https://b#.corp.example/x"],
  ],
  ["value", { glob: "acct_*" }, ["acct_1", "acct_1,acct_2"], ["acct_1,other_2", "acct_1 other_2"], DECLARED],
  ["file", { glob: "*@home.txt" }, ["me, you @home.txt"], ["a.txt"]],
  ["to", { glob: "*.md" }, ["notes, draft 2.md"], ["a.txt"]],
  ["name", { glob: "*@2x.png" }, ["big icon@2x.png"], ["a.png"]],
  ["subject", { glob: "Re: *" }, ["Re: a, b; c"], ["Fwd: a"]],
])("%s: %j", (name, condition, accepted, refused, more) => {
  expect([...accepted, ...refused].filter(passing(name, condition, more))).toEqual(accepted);
});

test("a list passes a glob only if all of it does, and its negation only if none does", () => {
  const glob = "*@team.example";
  const [inside, outside] = [passing("to", { glob }), passing("to", { not: { glob } })];
  const members = fc.array(fc.boolean(), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(members, fc.constantFrom(...SEPARATORS), (list, separator) => {
      const text = list.map((isIn, index) => `p${index}@${isIn ? "team" : "other"}.example`).join(separator);
      expect([inside(text), outside(text)]).toEqual([!list.includes(false), !list.includes(true)]);
    }),
    { seed: 1, numRuns: 200 },
  );
});
