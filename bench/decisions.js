// Policy decisions against casbin and Cedar, on the same rules and the same calls.
// On Node 20, run with --no-turbo-inline-js-wasm-calls: Cedar crashes without it.
import { apart } from "./support/apart.js";
import { seeded } from "./support/inputs.js";
import { printTable, scratchFolder } from "./support/measure.js";

const TARGET_RATIO = 120;
const CALLS = 1000;
const SIZES = [10, 100, 1000].map((size) => ({ size, rounds: 7 }));
const CURRENCIES = ["EUR", "USD", "GBP"];

/** Every tool caps an amount and lists two currencies. Writes need a passkey above a lower amount. */
function makeTools(count) {
  return Array.from({ length: count }, (_, index) => {
    const risk = ["read", "write", "write", "destructive"][index % 4];
    const max = 4000 + index;
    const inside = { read: "allow", write: "agent", destructive: "passkey" }[risk];
    return { name: `tool_${index}`, risk, max, auto: risk === "write" ? 2000 + index : max, inside };
  });
}

function makeCalls(tools) {
  const below = seeded(0);
  const calls = Array.from({ length: CALLS }, () => ({
    tool: below(20) === 0 ? "unknown" : tools[below(tools.length)].name,
    args: { amount: below(5500), currency: CURRENCIES[below(10) === 0 ? 2 : below(2)] },
  }));
  // As they arrive from a model.
  return JSON.parse(JSON.stringify(calls));
}

async function callsealEngine(tools) {
  const { createSeal } = await import("../dist/index.js");
  const entries = tools.map(({ name, risk, max, auto }) => [
    name,
    {
      risk,
      allow: { amount: { max }, currency: { oneOf: ["EUR", "USD"] } },
      ...(risk === "write" && { autoApprove: { amount: { max: auto } } }),
    },
  ]);
  const seal = createSeal({ policy: { tools: Object.fromEntries(entries) }, home: scratchFolder() });
  return (tool, args) => seal.check(tool, args).verdict;
}

const CASBIN_MODEL = `
[request_definition]
r = tool, amount, currency
[policy_definition]
p = tool, max, auto, inside
[policy_effect]
e = some(where (p.eft == allow))
[matchers]
m = r.tool == p.tool && r.amount <= p.max && (r.currency == "EUR" || r.currency == "USD")`;

/** One row a tool and one query a call. The verdict is read from the row that matched. */
async function casbinEngine(tools) {
  const { newEnforcer, newModelFromString } = await import("casbin");
  const enforcer = await newEnforcer(newModelFromString(CASBIN_MODEL));
  await enforcer.addPolicies(tools.map(({ name, max, auto, inside }) => [name, `${max}`, `${auto}`, inside]));
  return (tool, { amount, currency }) => {
    const [permitted, row] = enforcer.enforceExSync(tool, amount, currency);
    if (!permitted) return "deny";
    return amount <= Number(row[2]) ? row[3] : "passkey";
  };
}

/** One pre-parsed set a tool, holding one policy, and one query a call. */
async function cedarEngine(tools) {
  const { default: cedar } = await import("@cedar-policy/cedar-wasm/nodejs");
  for (const { name, max } of tools) {
    const when = `context.amount <= ${max} && ["EUR", "USD"].contains(context.currency)`;
    cedar.preparsePolicySet(name, {
      staticPolicies: `permit(principal, action, resource) when { ${when} };`,
    });
  }
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const principal = { type: "Agent", id: "agent" };
  const action = { type: "Action", id: "call" };
  return (tool, context) => {
    const known = byName.get(tool);
    if (!known) return "deny";
    const resource = { type: "Tool", id: tool };
    const request = { principal, action, resource, context, entities: [], preparsedPolicySetId: tool };
    if (cedar.statefulIsAuthorized(request).response.decision !== "allow") return "deny";
    return context.amount <= known.auto ? known.inside : "passkey";
  };
}

function rightVerdict(tools, { tool, args: { amount, currency } }) {
  const known = tools.find(({ name }) => name === tool);
  if (!known || amount > known.max || currency === "GBP") return "deny";
  return amount <= known.auto ? known.inside : "passkey";
}

const ENGINES = { callseal: callsealEngine, casbin: casbinEngine, Cedar: cedarEngine };
/** Passes through the calls in a round, so that each round is long enough to time. */
const PASSES = { callseal: 200, casbin: 1, Cedar: 1 };

const race = await apart(import.meta.url, async (name, toolCount) => {
  const tools = makeTools(toolCount);
  const calls = makeCalls(tools);
  const decide = await ENGINES[name](tools);
  const expected = calls.map((call) => rightVerdict(tools, call));
  if (new Set(expected).size !== 4) throw new Error("The calls must cover all four verdicts.");
  return () => {
    for (let pass = 0; pass < PASSES[name]; pass++) {
      for (let index = 0; index < CALLS; index++) {
        const { tool, args } = calls[index];
        if (decide(tool, args) !== expected[index]) throw new Error(`${name} is wrong on call ${index}.`);
      }
    }
  };
});

const names = Object.keys(ENGINES);
const results = await race(Object.fromEntries(names.map((name) => [name, name])), SIZES);
const rows = results.map((result, at) => {
  const ns = (name) => (result[name].ms * 1e6) / (CALLS * PASSES[name]);
  return {
    tools: SIZES[at].size,
    ...Object.fromEntries(names.map((name) => [`${name} ns`, ns(name)])),
    "times faster": Math.min(ns("casbin"), ns("Cedar")) / ns("callseal"),
    ...Object.fromEntries(names.map((name) => [`${name} MiB`, result[name].peakMiB])),
  };
});
printTable(`A decision. Target: ${TARGET_RATIO} times faster. callseal's memory includes LangChain`, rows);
if (rows.some((row) => row["times faster"] < TARGET_RATIO)) process.exitCode = 1;
