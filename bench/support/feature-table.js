// What bench/features.js times. Each entry takes `{ size, way, sealed, service, handle }`, and gives:
// - `rule`, `policy`, `options`: the policy of the tool `work`, the rest of the policy, and the seal's options.
//   Any other tool in `policy` does the same work
// - `request`, `turns`: the user's message and the model's calls. `work(args)` answers, by default with 2 kB of text
// - `resume(state, seal)`: what answers a pause
// - `middleware`: LangChain's own for the same job. A tool node takes none
// - `refuses`: turns that callseal must stop, and the reason, which shows that the feature is on
// - `runCount`, if not every call reaches the tool, and `check({ replies, runs })`: what must hold each time
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { Command, interrupt } from "@langchain/langgraph";
import {
  humanInTheLoopMiddleware,
  modelCallLimitMiddleware,
  piiMiddleware,
  toolCallLimitMiddleware,
} from "langchain";
import { madeUp } from "../../tests/content/made-up.js";
import { folderWith, notes, times } from "./inputs.js";

export const SERVICE_POLICY = { allowedActions: ["work"], maxAmountPerAction: 1000 };

const KEY = madeUp(32, "billing");
export const SECRETS = { BILLING: { value: KEY, hosts: ["api.example.com"] } };
const COMMANDS = [
  (n) => `git status --short && git diff src/part${n}.ts`,
  (n) => `grep -rn "order ${n}" src | sort | head -20`,
  (n) => `npm test -- tests/part${n}.test.js 2>&1 | tail -40`,
  (n) => `ls src/part${n} | xargs wc -l > sizes.txt`,
];
const PROGRAMS = ["git status", "git diff", "grep", "sort", "head", "npm test", "tail", "ls", "xargs", "wc"];

const call = (args) => ({ name: "work", args });
const calls = (size, args) => times(size, (n) => call(args(n)));
const order = (n) => ({ id: n, amount: 5 + ((n * 37) % 90), note: notes(80, n) });
const mail = (n) => ({ to: `buyer${n % 10}@team.example`, body: notes(400, n) });
const pathOf = (n) => `src/part${n % 7}/notes${n}.md`;
const workspace = (files) => folderWith(times(files, (n) => [pathOf(n), notes(2000, n)]));
const WRITE = { risk: "write", afterUntrusted: "allow" };
const USER = { id: "customer-1", tier: "gold", limit: 500 };
const AS_USER = { user: () => USER };
const record = (id, length) => ({ id, customer: USER.id, left: 100, note: notes(length, id) });
const longCalls = (kb) => calls(10, (id) => ({ id, body: notes(kb * 1000, id) }));

function cachedReads({ size, sealed }) {
  const files = size / 5;
  const workspaceRoot = workspace(files);
  return {
    rule: { risk: "read", paths: ["path"], workspaceRoot, cache: true },
    turns: calls(size, (n) => ({ path: pathOf(n % files) })),
    work: ({ path }) => readFileSync(resolve(workspaceRoot, path), "utf8"),
    runCount: sealed ? files : size,
  };
}

/** Gives a function that answers a request, as the approval page would. With a `url`, it goes through the handler. */
async function signing(seal) {
  const approver = await (await import("../../dist/testing/index.js")).testApprover(seal);
  return ({ id }) => approver.approve(id);
}

const confirming =
  (seal) =>
  ({ id, user }) =>
    seal.confirm(id, { user });

/**
 * Each of `turns` waits for a person, and the time includes the person's side.
 * On a tool node, the peer's tool calls `interrupt` itself.
 */
function asking({ sealed, way }, { answering, ...feature }) {
  const approve = { decisions: [{ type: "approve" }] };
  let [answer, pauses] = [undefined, 0];
  return {
    ...feature,
    middleware: [humanInTheLoopMiddleware({ interruptOn: { work: true } })],
    ...(!sealed && way === "tool node" && { work: (args) => interrupt(args) && notes(2000, args.id) }),
    async resume({ __interrupt__: [{ value }] }, seal) {
      pauses++;
      if (sealed) {
        answer ??= await answering(seal);
        await answer(value.callseal);
      }
      return new Command({ resume: approve });
    },
    check() {
      assert.equal(pauses, feature.turns.length);
      pauses = 0;
    },
  };
}

const PASSKEY = { answering: signing, rule: { risk: "destructive" } };
const HANDLER = { ...PASSKEY, options: { url: "https://shop.example/approvals" } };
const CONFIRM = { answering: confirming, rule: { ...WRITE, approval: "confirm" }, options: AS_USER };

/** Look-ups and refunds in turn. A refund is judged by the record that was looked up, and replaces it. */
function seenRecords({ size }) {
  const require = "seen.order[args.id].customer == user.id && args.amount <= seen.order[args.id].left";
  const remember = { order: "args.id" };
  return {
    options: AS_USER,
    policy: { tools: { look: { risk: "read", remember } } },
    rule: { ...WRITE, remember, rules: [{ require }] },
    turns: times(size, (n) => ({ name: n % 2 ? "work" : "look", args: order(n >> 1) })),
    work: ({ id }) => JSON.stringify(record(id, 1900)),
    refuses: [[call(order(0))], "condition_failed"],
  };
}

/** Ten lists of ten records for each kB of `size`, each read by the rule of the call after it. */
function seenLists({ size }) {
  const length = 10 * size;
  const lists = times(10, (list) => JSON.stringify(times(length, (n) => record(list * length + n, 40))));
  return {
    options: AS_USER,
    rule: {
      risk: "read",
      remember: { order: { each: "result", key: "item.id" } },
      rules: [{ require: "args.page == 0 || seen.order[args.after].customer == user.id" }],
    },
    turns: calls(10, (page) => ({ page, after: page * length - 1 })),
    work: ({ page }) => lists[page],
    refuses: [[call({ page: 1, after: 0 })], "condition_failed"],
  };
}

function ruled({ size }, require) {
  return {
    options: AS_USER,
    rule: { ...WRITE, rules: [{ require }, { require: "args.amount <= 100", else: "confirm" }] },
    turns: calls(size, order),
    refuses: [[call({ amount: 1000 })], "condition_failed"],
  };
}

export const FEATURES = {
  "cached reads": cachedReads,
  "path rules": ({ size }) => ({
    rule: { ...WRITE, paths: ["path"], workspaceRoot: workspace(size), allow: { path: { glob: "src/**" } } },
    turns: calls(size, (n) => ({ path: pathOf(n), body: notes(400, n) })),
    refuses: [[call({ path: "../notes.md" })], "path_outside_workspace"],
  }),
  "URL rules": ({ size }) => ({
    rule: { risk: "network", urls: ["url"], allowedDomains: ["example.com", "*.example.org"] },
    turns: calls(size, (n) => ({ url: `https://docs${n % 5}.example.org/guide/${n}?lang=en` })),
    refuses: [[call({ url: "https://other.example/" })], "domain_not_allowed"],
  }),
  "shell rules": ({ size }) => ({
    policy: { workspaceRoot: workspace(1) },
    rule: {
      ...WRITE,
      command: "command",
      commands: { ...Object.fromEntries(PROGRAMS.map((program) => [program, "agent"])), rm: "deny" },
    },
    turns: calls(size, (n) => ({ command: COMMANDS[n % COMMANDS.length](n) })),
    refuses: [[call({ command: "ls | xargs rm" })], "command_denied"],
  }),
  limits: ({ size }) => ({
    rule: {
      ...WRITE,
      limits: [
        { calls: size, per: "thread" },
        { sum: "amount", max: 1e7, per: "24h" },
      ],
    },
    turns: calls(size, order),
    middleware: [toolCallLimitMiddleware({ threadLimit: size })],
    refuses: [[call({ amount: 2e7 })], "limit_exceeded"],
  }),
  budgets: ({ size }) => ({
    rule: { risk: "read" },
    policy: {
      budget: {
        run: { toolCalls: size, tokens: 1e8, timeMs: 600_000 },
        thread: { usd: 100 },
        prices: { "stand-in": { usd: { cacheHit: 0.1, cacheMiss: 1, output: 4 } } },
      },
    },
    turns: calls(size, order),
    middleware: [
      modelCallLimitMiddleware({ runLimit: size + 1 }),
      toolCallLimitMiddleware({ runLimit: size }),
    ],
    refuses: [[calls(size + 1, order)], "budget_exceeded"],
  }),
  "secret handles": ({ size, sealed, handle }) => ({
    options: { secrets: SECRETS },
    rule: {
      risk: "network",
      urls: ["url"],
      allowedDomains: ["api.example.com"],
      secrets: { BILLING: ["authorization"] },
    },
    turns: calls(size, (n) => ({
      url: `https://api.example.com/invoices/${n}`,
      authorization: `Bearer ${sealed ? handle : KEY}`,
    })),
    check: ({ runs }) => assert(runs.every(({ authorization }) => authorization === `Bearer ${KEY}`)),
  }),
  redaction: ({ size, sealed, way }) => ({
    rule: { risk: "read" },
    turns: calls(size, order),
    work: ({ id }) => times(3, (n) => `${notes(620, id + n)}\ntoken: ghp_${madeUp(36, id + n)}\n`).join(""),
    middleware: [piiMiddleware("token", { detector: /ghp_\w{36}/g, applyToToolResults: true })],
    check: ({ replies }) => assert.equal(/ghp_\w{36}/.test(replies), !sealed && way === "tool node"),
  }),
  destinations: ({ size }) => ({
    rule: { risk: "write", destinations: ["to"] },
    request: `Answer the tickets of ${times(10, (n) => mail(n).to).join(", ")}.`,
    turns: calls(size, mail),
    refuses: [[call(mail(0)), call({ to: "someone@other.example" })], "in your request"],
  }),
  // The peer cannot repair, so its model writes valid calls.
  repair: ({ size, sealed }) => ({
    rule: { risk: "read" },
    turns: calls(size, order).map(({ name, args }, n) => {
      const text = JSON.stringify(args);
      const slips = [`${text.slice(0, -1)},}`, text.replace('"id"', "id"), `Here it is: ${text}`];
      return { name, args, text: sealed ? slips[n % slips.length] : text };
    }),
    check: ({ runs }) => assert.deepEqual(runs, times(size, order)),
  }),
  rules: (settings) => ruled(settings, 'user.tier in ["gold", "silver"] && args.amount <= user.limit'),
  "rules as functions": (settings) =>
    ruled(settings, async ({ args, user }) => user.tier === "gold" && args.amount <= user.limit),
  seen: seenRecords,
  confirmations: (settings) => asking(settings, { ...CONFIRM, turns: calls(settings.size, order) }),
  passkey: (settings) => asking(settings, { ...PASSKEY, turns: calls(settings.size, order) }),
  handler: (settings) => asking(settings, { ...HANDLER, turns: calls(settings.size, order) }),
  "parallel reads": ({ size }) => ({ rule: { risk: "read" }, turns: [calls(size, order)] }),
  "parallel writes": ({ size }) => ({ rule: WRITE, turns: [calls(size, order)] }),
  "observe mode": ({ size }) => ({
    options: { mode: "observe" },
    rule: { ...WRITE, allow: { amount: { max: 50 } } },
    turns: calls(size, order),
  }),
  "HTTP service": ({ size, service }) => ({
    options: { service },
    rule: WRITE,
    turns: calls(size, order),
    refuses: [[call({ amount: 2 * SERVICE_POLICY.maxAmountPerAction })], "amount"],
  }),
  "HTTP service, reads": ({ size, service }) => ({
    options: { service },
    rule: { risk: "read" },
    turns: calls(size, order),
  }),
  // Here the size is in kB, over ten calls.
  "long outputs": ({ size }) => {
    const outputs = times(10, (n) => notes(size * 1000, n));
    return {
      rule: { risk: "read" },
      turns: calls(10, order),
      work: ({ id }) => outputs[id],
      check: ({ replies }) => assert.deepEqual(replies, outputs),
    };
  },
  "long arguments": ({ size }) => ({ rule: WRITE, turns: longCalls(size) }),
  "seen, long lists": seenLists,
  "confirmations, long": (settings) => asking(settings, { ...CONFIRM, turns: longCalls(settings.size) }),
  "handler, long": (settings) => asking(settings, { ...HANDLER, turns: longCalls(settings.size) }),
};
