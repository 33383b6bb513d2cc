import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import Sqlite from "better-sqlite3";
import { testApprover } from "callseal/testing";
import { onTestFinished, vi } from "vitest";
import { z } from "zod";
import { ask, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";

export const WAYS = Object.keys(WAYS_IN);
export const SIGNED = { risk: "write" };
export const PASSKEY = { risk: "destructive" };
export const pay = (amount = 500, id) => ({ name: "pay", args: { amount }, id });

/** An agent with a tool `pay` under `rule`. Other options go to the way in. */
export function bank(rule, options = {}) {
  const {
    way = "middleware",
    schema = z.object({ amount: z.number() }),
    body = () => "paid",
    ...rest
  } = options;
  const { rules, tools = [], home, service, onApproval = () => {}, ...agentOptions } = rest;
  const seal = openSeal({ tools: { pay: rule, ...rules } }, { home, service, onApproval });
  const tool = spyTool("pay", schema, body);
  const settings = { turns: [pay()], checkpointer: new MemorySaver(), ...agentOptions };
  const agent = WAYS_IN[way]({ seal, tools: [tool, ...tools], ...settings });
  let approver;
  const answer = async (verb, requests) => {
    approver ??= await testApprover(seal);
    for (const { id } of requests ?? (await seal.pending())) await approver[verb](id);
  };
  return {
    seal,
    agent,
    runs: tool.runs,
    start: (id, config) => agent.invoke(ask(), { ...thread(id), ...config }),
    wake: (value, id) => agent.invoke(resume(value), thread(id)),
    approve: (requests) => answer("approve", requests),
    reject: (requests) => answer("reject", requests),
    /** The config of the newest checkpoint, to come back to later. */
    checkpoint: async () => (await (agent.graph ?? agent).getState(thread())).config,
    /** The same home and checkpoints under another rule, as after a deployment. */
    redeploy: (next, changes) =>
      bank(next, { ...options, home: seal.home, checkpointer: settings.checkpointer, ...changes }),
  };
}

/** Moves the date on, and leaves timers alone. */
export function skipAhead(ms) {
  vi.setSystemTime(Date.now() + ms);
  onTestFinished(() => vi.useRealTimers());
}

export function runSql(home, sql) {
  const database = new Sqlite(join(home, "callseal.db"));
  try {
    database.exec(sql);
  } finally {
    database.close();
  }
}

/** Makes writes to the log fail, as on a full disk. Returns the cure. */
export function fillDisk(home) {
  runSql(
    home,
    "create trigger no_room before insert on audit_records begin select raise(fail, 'disk full'); end",
  );
  return () => runSql(home, "drop trigger no_room");
}

/** Middleware that rewrites each call's arguments. */
export function rewriting(change) {
  return {
    name: "rewrite",
    wrapToolCall: (request, handler) =>
      handler({ ...request, toolCall: { ...request.toolCall, args: change(request.toolCall.args) } }),
  };
}

/** A tool's body that stays running until `finish` is called. */
export function heldBody() {
  const held = {};
  held.started = new Promise((started) => {
    const finished = new Promise((finish) => Object.assign(held, { finish }));
    held.body = () => {
      started();
      return finished;
    };
  });
  return held;
}
