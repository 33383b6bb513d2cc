// Policy decisions against casbin and Cedar, on the same rules and the same calls.
// On Node 20, run with --no-turbo-inline-js-wasm-calls: Cedar crashes without it.
import { tmpdir } from "node:os";
import { join } from "node:path";
import cedar from "@cedar-policy/cedar-wasm/nodejs";
import { newEnforcer, newModelFromString } from "casbin";
import { createSeal } from "../dist/index.js";

const TARGET_RATIO = 50;
const CALLS = 2000;
const ROUNDS = 7;
const ROUND_MS = 200;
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
  let seed = 1;
  const below = (limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const calls = Array.from({ length: CALLS }, () => ({
    tool: below(20) === 0 ? "unknown" : tools[below(tools.length)].name,
    args: { amount: below(5500), currency: CURRENCIES[below(10) === 0 ? 2 : below(2)] },
  }));
  // As they arrive from a model.
  return JSON.parse(JSON.stringify(calls));
}

function callsealEngine(tools) {
  const entries = tools.map(({ name, risk, max, auto }) => [
    name,
    {
      risk,
      allow: { amount: { max }, currency: { oneOf: ["EUR", "USD"] } },
      ...(risk === "write" && { autoApprove: { amount: { max: auto } } }),
    },
  ]);
  // A dry run opens nothing, so this folder is never made.
  const seal = createSeal({
    policy: { tools: Object.fromEntries(entries) },
    home: join(tmpdir(), "callseal-bench"),
  });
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
  const enforcer = await newEnforcer(newModelFromString(CASBIN_MODEL));
  await enforcer.addPolicies(tools.map(({ name, max, auto, inside }) => [name, `${max}`, `${auto}`, inside]));
  return (tool, { amount, currency }) => {
    const [permitted, row] = enforcer.enforceExSync(tool, amount, currency);
    if (!permitted) return "deny";
    return amount <= Number(row[2]) ? row[3] : "passkey";
  };
}

/** One pre-parsed set a tool, holding one policy, and one query a call. */
function cedarEngine(tools) {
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

/** Nanoseconds a decision, over whole passes through the calls. Every verdict is checked. */
function timeRound(name, decide, calls, expected) {
  const start = performance.now();
  let decisions = 0;
  do {
    for (let index = 0; index < calls.length; index++) {
      const { tool, args } = calls[index];
      if (decide(tool, args) !== expected[index]) throw new Error(`${name} disagrees on call ${index}.`);
    }
    decisions += calls.length;
  } while (performance.now() - start < ROUND_MS);
  return ((performance.now() - start) * 1e6) / decisions;
}

async function compare(toolCount) {
  const tools = makeTools(toolCount);
  const calls = makeCalls(tools);
  const engines = {
    callseal: callsealEngine(tools),
    casbin: await casbinEngine(tools),
    Cedar: cedarEngine(tools),
  };
  const expected = calls.map(({ tool, args }) => engines.Cedar(tool, args));
  if (new Set(expected).size !== 4) throw new Error("The calls must cover all four verdicts.");
  // Rounds take turns and each engine keeps its best, so that other load on the machine favours none.
  const best = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, decide] of Object.entries(engines)) {
      best[name] = Math.min(best[name] ?? Infinity, timeRound(name, decide, calls, expected));
    }
  }
  const ratio = Math.min(best.casbin, best.Cedar) / best.callseal;
  if (ratio < TARGET_RATIO) process.exitCode = 1;
  const times = Object.entries(best).map(([name, ns]) => [`${name} (ns)`, Math.round(ns)]);
  return { ...Object.fromEntries(times), "times faster": Math.floor(ratio) };
}

console.log(`Time a decision. Target: ${TARGET_RATIO} times faster than the faster peer.`);
console.table({ "10 tools": await compare(10), "1,000 tools": await compare(1000) });
