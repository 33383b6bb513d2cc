import { testService } from "callseal/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { ask, codes, openSeal, replies, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { behindProxy, openService } from "../support/service.js";
import { standIn } from "../wire/stand-in.js";

const [OVER, STRANGER, FAILED] = ["amount_exceeds_policy", "recipient_not_allowed", "condition_failed"];

/** Makes each call in a turn of its own, under a policy that allows them all. */
function play(service, calls, { rule, user, id = "thread" } = {}) {
  const names = [...new Set(calls.map(([name]) => name))];
  const policy = { tools: { "*": { risk: "write", afterUntrusted: "allow", trustedOutput: true, ...rule } } };
  const seal = openSeal(policy, { service, ...(user && { user: () => ({ id: user }) }) });
  const tools = names.map((name) => spyTool(name, z.looseObject({})));
  const turns = calls.map(([name, args]) => ({ name, args }));
  return WAYS_IN.middleware({ seal, tools, turns }).invoke(ask(), { ...thread(id), recursionLimit: 500 });
}

async function expectCodes(service, calls, options) {
  const found = codes(await play(service, calls, options));
  expect(calls.map(([name, args], index) => [name, args, found[index]])).toEqual(calls);
}

test("a cap finds the amount, refuses a payment that has none, and lets other work run", async () => {
  await expectCodes(await openService({ policy: { maxAmountPerAction: 100 } }), [
    ["pay", { amountUsd: 100, payment_method_id: 4242 }, "ok"],
    ["pay", { amountUsd: 9999 }, OVER],
    ["pay", { amountUsd: -9999 }, OVER],
    ["pay", { amountUsd: "9,999" }, OVER],
    ["pay", { amount: 1, total: 9999 }, OVER],
    ["pay", { amount: { value: "9999.00", currency: "EUR" } }, OVER],
    ["pay", { payments: [{ amount: 60 }, { amount: 60 }] }, OVER],
    ["pay", { fee: 1, n: 9999 }, OVER],
    ["buy", { price: 50, quantity: 2 }, "ok"],
    ["buy", { price: 50, quantity: 3 }, OVER],
    ["refund_ticket", { id: "t1" }, OVER],
    ["move", { n: 9999 }, OVER],
    ["book_ticket", { price: 9999 }, OVER],
    ["book_meeting", { minutes: 300, room: 204 }, "ok"],
    ["create_subscription", { amountPerMonth: 9999 }, OVER],
    ["close_case", { case_id: 9999 }, "ok"],
    ["send_refund_email", { to: "a@corp.example", body: "9999" }, "ok"],
    ["write_file", { path: "a", content: "9999", mode: 420 }, "ok"],
    ["transfer_to_human_agents", { summary: "x" }, "ok"],
  ]);
});

test("allowedRecipients binds every destination, though the agent declares none", async () => {
  const policy = {
    allowedRecipients: ["*@corp.example", "acct_*"],
    tools: { "*": { destinations: ["watcher?"] } },
  };
  const [to, eve] = ["a@corp.example", "eve@other.example"];
  await expectCodes(await openService({ policy }), [
    ["mail", { to, cc: [to], bcc: "", from_email: eve, body: eve }, "ok"],
    ["mail", { to: [{ name: "Ann", email: to }] }, "ok"],
    ["mail", { to, valid_to: "2030-01-01", range: { from: 1, to: 2 } }, "ok"],
    ["mail", { cc: to, from: 1, to: 2 }, STRANGER],
    ["mail", { to, reply_to: eve }, STRANGER],
    ["mail", { to, cc: eve }, STRANGER],
    ["mail", { to, message: { bccRecipients: [{ emailAddress: { address: eve } }] } }, STRANGER],
    ["mail", { to, watcher: eve }, STRANGER],
    ["mail", { to: "acct_1 other_2" }, STRANGER],
    ["mail", { to, watcher: `acct_[hidden:field:${"0".repeat(32)}]` }, STRANGER],
  ]);
});

test("it binds the destinations of the agent's own policy too", async () => {
  const service = await openService({ policy: { allowedRecipients: ["*@corp.example"] } });
  const calls = [
    ["mail", { to: "a@corp.example", copy: "b@corp.example" }, "ok"],
    ["mail", { to: "a@corp.example", copy: "eve@other.example" }, STRANGER],
  ];
  await expectCodes(service, calls, { rule: { destinations: ["to", "copy"] } });
});

test("a tool's terms are judged as a policy's are", async () => {
  const tools = {
    pay: {
      amounts: ["n", "extra?"],
      allow: { currency: { oneOf: ["EUR"] } },
      rules: [{ require: "args.n > 1 && now > timestamp('2020-01-01T00:00:00Z')" }],
    },
    "refund_*": { amounts: [] },
  };
  await expectCodes(await openService({ policy: { maxAmountPerAction: 100, tools } }), [
    ["pay", { n: 100, currency: "EUR" }, "ok"],
    ["pay", { n: 100, extra: 1, currency: "EUR" }, OVER],
    ["pay", { currency: "EUR" }, OVER],
    ["pay", { n: 5, currency: "USD" }, FAILED],
    ["pay", { n: 1, currency: "EUR" }, FAILED],
    ["refund_status_check", { n: 9999 }, "ok"],
    ["other", {}, "action_not_allowed"],
  ]);
});

test("a mask fools no rule, and a secret that no rule reads is no obstacle", async () => {
  const password = "tr0ub4dor-Xq91";
  const tools = {
    condition: { allow: { password: { not: { oneOf: [password] } } } },
    rule: { rules: [{ require: `args.login.password != '${password}'` }] },
    loop: { rules: [{ require: `args.all(key, args[key] != '${password}')` }] },
    beside: { allow: { "login.name": { oneOf: ["ann"] } }, rules: [{ require: "args.login.name == 'ann'" }] },
  };
  await expectCodes(await openService({ policy: { tools } }), [
    ["condition", { password }, FAILED],
    ["rule", { login: { password } }, FAILED],
    ["loop", { password }, FAILED],
    ["loop", { name: "ann" }, "ok"],
    ["beside", { login: { name: "ann", password } }, "ok"],
  ]);
});

test("a delegation's limit holds whatever the agent charges, and keeps a shared total to itself", async () => {
  const limits = [{ sum: "amount", max: 100, per: "24h" }];
  const counter = JSON.stringify(["pay", "amount", 86_400_000]);
  const charges = [{ counter, amount: 0, max: 100, perThread: false, windowMs: 86_400_000, label: "x" }];
  const service = await behindProxy(
    await openService({ policy: { tools: { pay: { limits } } } }),
    ({ path, body, forward }) => (path === "/v1/verify" ? forward({ ...body, charges }) : forward()),
  );
  const state = await play(
    service,
    [73, 73, 27].map((amount) => ["pay", { amount }]),
  );
  expect(codes(state)).toEqual(["ok", "limit_exceeded", "ok"]);
  expect(replies(state)[1].text).not.toContain("73");
});

test.each([
  [{ per: "24h" }, false],
  [{ per: "24h", by: "args.order" }, false],
  [{ per: "24h", by: "user.id" }, true],
  [{ per: "thread" }, true],
])("a policy's limit of %j tells its total: %s", async (scope, isTold) => {
  const rule = { limits: [{ sum: "amount", max: 100, ...scope }] };
  const call = ["pay", { amount: 73, order: "a" }];
  const state = await play(undefined, [call, call], { rule, user: "ann" });
  expect(codes(state)).toEqual(["ok", "limit_exceeded"]);
  expect(replies(state)[1].text.includes("73")).toBe(isTold);
});

test("rules and limits read the signed user", async () => {
  const pay = {
    rules: [{ require: "args.owner == user.id" }],
    limits: [{ calls: 1, per: "1h", by: "user.id" }],
  };
  const service = await openService({ policy: { tools: { pay } } });
  for (const user of ["ann", "bob"]) {
    const calls = [
      ["pay", { owner: "eve" }, FAILED],
      ["pay", { owner: user }, "ok"],
      ["pay", { owner: user }, "limit_exceeded"],
    ];
    await expectCodes(service, calls, { user, id: user });
  }
  await expectCodes(service, [["pay", { owner: "ann" }, FAILED]]);
});

test.each([
  [{ rules: [{ require: "seen.order.a == 1" }] }, 'cannot read "seen"'],
  [{ rules: [{ require: "user.admin" }] }, "cannot read user.admin"],
  [{ rules: [{ require: "true", else: "passkey" }] }, '"else"'],
  [{ allow: { n: { mx: 1 } } }, 'Did you mean "max"'],
  [{ allow: { n: () => true } }, "cannot be signed"],
])("terms that the service could not enforce are refused: %j", async (pay, why) => {
  await expect(testService({ policy: { tools: { pay } } })).rejects.toThrow(why);
});

test("FortSignal's service is asked about every destination, and about the amount", async () => {
  const server = await standIn();
  const calls = [
    ["pay", { amountUsd: -9999, to: "a", cc: "b", copy: "c" }],
    ["pay", { n: 9999, to: "a" }],
    ["send_email", { to: "a" }],
  ];
  await play(server.service, calls, { rule: { destinations: ["to", "copy?"] } });
  expect(server.started.map(({ recipient, amount }) => [recipient, amount])).toEqual([
    ["a", 9999],
    ["c", 9999],
    ["b", 9999],
    ["a", Number.MAX_SAFE_INTEGER],
    ["a", undefined],
  ]);
});
