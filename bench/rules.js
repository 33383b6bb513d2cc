// A rule over the user and a remembered record, against Cedar, and through the gate as more is remembered.
// On Node 20, run with --no-turbo-inline-js-wasm-calls: Cedar crashes without it.
import { apart } from "./support/apart.js";
import { seeded } from "./support/inputs.js";
import { printTable, scratchFolder } from "./support/measure.js";

const TARGET_RATIO = 30;
const CALLS = 1000;
const GATE_CALLS = 100;
const SIZES = [10, 1000].map((size) => ({ size, rounds: 7 }));
const RULE =
  'seen.order[args.id].customer == user.id && seen.order[args.id].status == "paid" && args.amount <= seen.order[args.id].left';
const user = { id: "customer-0" };

function policyWith(require) {
  const list = { risk: "read", remember: { order: { each: "result", key: "item.id" } } };
  return { tools: { list, refund: { risk: "read", rules: [{ require }] } } };
}

const asFunction = ({ args, user, seen }) => {
  const order = seen.order[args.id];
  return order.customer === user.id && order.status === "paid" && args.amount <= order.left;
};

async function checking(require, orders) {
  const { createSeal } = await import("../dist/index.js");
  const seal = createSeal({ policy: policyWith(require), home: scratchFolder() });
  const facts = { user, seen: { order: orders } };
  return (args) => seal.check("refund", args, facts).verdict === "allow";
}

/** Its best case: a pre-parsed policy, and only the one record that the call names. */
async function cedar(orders) {
  const { default: engine } = await import("@cedar-policy/cedar-wasm/nodejs");
  const when =
    'context.order.customer == context.user && context.order.status == "paid" && context.amount <= context.order.left';
  engine.preparsePolicySet("refund", {
    staticPolicies: `permit(principal, action, resource) when { ${when} };`,
  });
  const common = {
    principal: { type: "User", id: user.id },
    action: { type: "Action", id: "refund" },
    resource: { type: "Tool", id: "refund" },
    entities: [],
    preparsedPolicySetId: "refund",
  };
  return ({ id, amount }) =>
    engine.statefulIsAuthorized({ ...common, context: { amount, user: user.id, order: orders[id] } }).response
      .decision === "allow";
}

/** A whole call through a tool node, with its look-up in the store and its record. */
async function gate(require, orders) {
  const [{ createSeal }, { AIMessage, tool }] = await Promise.all([
    import("../dist/index.js"),
    import("langchain"),
  ]);
  const seal = createSeal({ policy: policyWith(require), home: scratchFolder(), user: () => user });
  const schema = { type: "object", properties: { id: { type: "string" }, amount: { type: "number" } } };
  const node = seal.toolNode([
    tool(() => JSON.stringify(orders), { name: "list", schema }),
    tool(() => "ok", { name: "refund", schema }),
  ]);
  async function call(name, args) {
    const message = new AIMessage({ content: "", tool_calls: [{ id: "1", name, args }] });
    return (await node([message], { configurable: { thread_id: "1" } }))[0].status !== "error";
  }
  await call("list", {});
  return (args) => call("refund", args);
}

const ENGINES = {
  CEL: { open: (orders) => checking(RULE, orders), calls: 50 * CALLS },
  function: { open: (orders) => checking(asFunction, orders), calls: 50 * CALLS },
  Cedar: { open: cedar, calls: CALLS },
  "gate, CEL": { open: (orders) => gate(RULE, orders), calls: GATE_CALLS },
  "gate, function": { open: (orders) => gate(asFunction, orders), calls: GATE_CALLS },
};

const race = await apart(import.meta.url, async (name, size) => {
  const below = seeded(0);
  const orderAt = (at) => ({
    id: `A-${at}`,
    customer: `customer-${Number(at % 5 === 4)}`,
    status: at % 7 ? "paid" : "open",
    left: 50 + below(50),
  });
  const made = Array.from({ length: size }, (_, at) => [`A-${at}`, orderAt(at)]);
  const given = Array.from({ length: CALLS }, () => ({ id: `A-${below(size)}`, amount: below(100) }));
  // As they arrive from a tool and a model.
  const [orders, calls] = JSON.parse(JSON.stringify([Object.fromEntries(made), given]));
  const expected = calls.map((args) => asFunction({ args, user, seen: { order: orders } }));
  const decide = await ENGINES[name].open(orders);
  return async () => {
    for (let count = 0; count < ENGINES[name].calls; count++) {
      const passed = decide(calls[count % CALLS]);
      if ((typeof passed === "boolean" ? passed : await passed) !== expected[count % CALLS])
        throw new Error(`${name} is wrong on call ${count}.`);
    }
  };
});

const names = Object.keys(ENGINES);
const results = await race(Object.fromEntries(names.map((name) => [name, name])), SIZES);
const rows = results.map((result, at) => {
  const micros = (name) => (result[name].ms * 1000) / ENGINES[name].calls;
  return {
    records: SIZES[at].size,
    ...Object.fromEntries(names.map((name) => [`${name} µs`, micros(name)])),
    "times faster": micros("Cedar") / micros("CEL"),
  };
});
printTable(`A rule over the user and a record. Target: ${TARGET_RATIO} times faster than Cedar`, rows);
if (rows.some((row) => row["times faster"] < TARGET_RATIO)) process.exitCode = 1;
