// Each replica reaches PostgreSQL through a delay, so that transactions which no lock keeps apart do overlap.
import { challengeOf } from "callseal/verify";
import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { sha256 } from "../../dist/internals/client.js";
import {
  all,
  confirmationPayload,
  first,
  openCore,
  run,
  together,
  verifyLog,
} from "../../dist/internals/service.js";
import { agentAt, service } from "../ops/support.js";
import { atADistance } from "../support/distance.js";
import { describeOnEachStore, describeOnPostgres } from "../support/postgres.js";
import { query } from "../support/postgres-server.js";
import { justClaimed, newLease, payCall, signCall } from "../support/replica.js";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const count = (replies, status) => replies.filter((reply) => reply.status === status).length;
const charge = (counter, max, more) => ({
  counter,
  amount: 1,
  max,
  perThread: false,
  label: counter,
  ...more,
});

async function open(store) {
  const core = await openCore(store);
  onTestFinished(() => core.close());
  return core;
}

const idOf = (index) => String(index).padStart(32, "0");
const toConfirm = (call, index) => ({
  ...call,
  id: idOf(index),
  why: "It pays.",
  needs: "confirm",
  quorum: 1,
});

function confirm(agent, { intent }, index) {
  const signature = agent.signer.sign(confirmationPayload(challengeOf(intent), undefined));
  return agent.confirm({ id: idOf(index), confirmation: { signature } });
}

function embeddedAgent(calls, signer) {
  const self = { id: "agent", publicKey: signer.publicKey, delegated: false };
  const methods = ["challenge", "verify", "reenter", "finish"].map((name) => [
    name,
    calls[name].bind(calls, self),
  ]);
  return { agentId: self.id, signer, ...Object.fromEntries(methods) };
}

const BLOCKED = "select 1 from pg_locks where pg_backend_pid() = any (pg_blocking_pids(pid))";

/** Has `agent` claim a call while `change` waits in its transaction to write to `table`. */
async function whileHeld(store, table, change, agent) {
  const holder = new pg.Client(store.database);
  await holder.connect();
  onTestFinished(() => holder.end());
  await holder.query(`begin; lock table ${table} in exclusive mode`);
  const waiting = change();
  const isBlocked = async () => (await holder.query(BLOCKED)).rowCount;
  await vi.waitUntil(isBlocked, 10_000);
  expect((await agent.verify(await signCall(agent, "task"))).status).toBe("claimed");
  expect(await isBlocked()).toBeGreaterThan(0);
  await holder.query("rollback");
  await waiting;
}

function* increment(name) {
  const row = yield* first`select value from settings where name = ${name}`;
  const value = Number(row?.value ?? 0) + 1;
  yield* run`insert into settings (name, value) values (${name}, ${String(value)})
    on conflict (name) do update set value = excluded.value`;
  return value;
}

describeOnEachStore("tasks in lockstep", (newStore) => {
  test("each get their own rows, however they nest", async () => {
    const { journal } = await open(await newStore());
    let seed = 7;
    const below = (limit) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed % limit;
    };
    const planOf = (depth) =>
      depth === 0 || below(3) === 0 ? `${seed}` : times(below(4), () => planOf(depth - 1));
    function* echo(plan) {
      if (Array.isArray(plan)) return yield* together(plan.map(echo));
      for (let step = below(3); step > 0; step--) yield* increment(plan);
      return (yield* first`select cast(${plan} as text) as plan`).plan;
    }
    const plans = times(40, () => planOf(4));
    expect(await journal.commit(() => echo(plans))).toEqual(plans);
  });
});

describeOnPostgres("replicas", (newStore) => {
  async function cluster(policy) {
    const store = await newStore();
    const proxy = await atADistance(store.database);
    const services = [];
    for (const _ of times(3, String)) services.push(await service({ ...store, database: proxy.url, policy }));
    const agents = await Promise.all(services.map((each) => agentAt(each, services.at(-1))));
    proxy.ms = 10;
    const race = (size, attempt) => Promise.all(times(size, (index) => attempt(agents[index % 3], index)));
    /** All are signed before the first is sent. */
    async function claim(size, termsOf) {
      const calls = await race(size, async (agent, index) => {
        const { thread = `thread ${index}`, task = `task ${index}`, ...terms } = termsOf(index);
        return { ...(await signCall(agent, task, { amount: 1 }, thread)), ...terms };
      });
      return race(size, (agent, index) => agent.verify(calls[index]));
    }
    return { store, proxy, agents, race, claim };
  }

  test("keep a limit exact, across threads and within one, and every chain whole", async () => {
    const { store, claim } = await cluster();
    const [daily, ever] = [charge("daily", 25, { windowMs: 86_400_000 }), charge("ever", 1000)];
    // The two counters come in either order, which must not deadlock.
    const across = await claim(60, (index) => ({ charges: index % 2 ? [daily, ever] : [ever, daily] }));
    expect([count(across, "claimed"), count(across, "denied")]).toEqual([25, 35]);
    const within = await claim(30, () => ({
      thread: "one",
      charges: [charge("own", 7, { perThread: true })],
    }));
    expect(count(within, "claimed")).toBe(7);
    const rest = await claim(9, () => ({ thread: "last", charges: [{ ...ever, max: 27 }] }));
    expect(count(rest, "claimed")).toBe(2);
    const { database, signer } = await open(store);
    expect(await verifyLog(database, { service: signer.publicKey, passkeys: [] })).toMatchObject({
      receipts: 34,
    });
  });

  test("keep a delegation's limit exact", async () => {
    const { claim } = await cluster({ tools: { pay: { limits: [{ sum: "amount", max: 11, per: "24h" }] } } });
    expect(count(await claim(45, () => ({})), "claimed")).toBe(11);
  });

  test("give each call one claim, one result in the log, and one retaking", async () => {
    const { store, agents, race, claim } = await cluster();
    const nameOf = (index) => ({ thread: `thread ${index % 10}`, task: "task" });
    expect(count(await claim(60, nameOf), "claimed")).toBe(10);
    const seen = justClaimed({ intent: { args: { amount: 1 } } });
    const callOf = (index) => payCall("task", nameOf(index).thread);
    const retaken = await race(60, (agent, index) => agent.reenter(callOf(index), seen, newLease()));
    expect(retaken.filter(Boolean)).toHaveLength(10);
    const { effects } = await agents[0].challenge(payCall("next"), 1);
    await race(60, (agent, index) => {
      const call = callOf(index % 3 ? index : 60 - index);
      const record = { ...call, verdict: "agent", reason: "rule", outcome: "ran", ms: 1 };
      return agent.finish({ ...call, attempt: 2, state: "done", result: "1", sideEffect: true }, record);
    });
    const logged = `select thread from audit_records where body like '%"outcome":"ran"%'`;
    expect(await query(store.database, logged)).toHaveLength(10);
    expect((await agents[1].challenge(payCall("next"), 1)).effects).toBeGreaterThan(effects);
  });

  test("start a retaken claim's lease once they hold its lock", async () => {
    const store = await newStore();
    const { calls, signer } = await open(store);
    const agent = embeddedAgent(calls, signer);
    const call = await signCall(agent, "task");
    await agent.verify(call);
    const holder = new pg.Client(store.database);
    await holder.connect();
    onTestFinished(() => holder.end());
    await holder.query(`begin; select pg_advisory_xact_lock(${Buffer.from("callseal").readBigInt64BE()})`);
    const retaken = agent.reenter(payCall("task"), justClaimed(call), newLease());
    await vi.waitUntil(async () => (await holder.query(BLOCKED)).rowCount, 10_000);
    vi.setSystemTime(Date.now() + newLease().ms + 1);
    onTestFinished(() => vi.useRealTimers());
    await holder.query("rollback");
    expect(await retaken).toBe(true);
    expect((await agent.challenge(payCall("task"), 1)).claim).toMatchObject({ attempt: 2, overdue: false });
  });

  test("let a call be asked about or claimed, and never both", async () => {
    const { race } = await cluster();
    const calls = await race(20, (agent, index) => signCall(agent, "task", {}, `thread ${index}`));
    const replies = await race(40, (agent, index) =>
      index < 20
        ? agent.verify(calls[index])
        : agent.ask({
            ...calls[index - 20],
            id: idOf(index),
            why: "It pays.",
            quorum: 1,
          }),
    );
    expect(count(replies, "raced")).toBe(20);
  });

  test("keep a run's budget exact, even for steps that do not name the run", async () => {
    const { race } = await cluster();
    const step = { limits: { run: { toolCalls: 20 } }, fixed: { toolCalls: 1 } };
    const granted = async (more) =>
      (
        await race(15, (agent, index) => agent.reserve({ ...step, thread: `thread ${index}`, ...more }))
      ).filter(({ shortfall }) => !shortfall);
    expect(await granted({ id: "first", run: "run" })).toHaveLength(15);
    expect(await granted({ id: "second" })).toHaveLength(5);
  });

  test("lose no source of a mark, and no version of what a thread has seen", async () => {
    const { agents, race } = await cluster();
    const thread = "thread";
    await race(12, (agent, index) =>
      agent.mark({ thread, source: `tool ${index}`, cleanTurns: [], findings: [] }),
    );
    expect((await agents[0].challenge(payCall("task"), 1)).mark.sources).toHaveLength(12);
    const put = (index) => ({
      by: sha256(`${index}`),
      put: [{ kind: "order", key: `${index}`, value: "1" }],
    });
    const news = await race(12, (agent, index) => agent.seen({ thread, since: 0, changes: put(index) }));
    expect(new Set(news.map(({ entries }) => entries.length)).size).toBe(12);
  });

  test("let a confirmed call be claimed or rejected, and never both, with its long arguments stored once", async () => {
    const { store, race } = await cluster();
    const args = { text: "long ".repeat(500) };
    const calls = await race(20, (agent, index) => signCall(agent, "task", args, `thread ${index}`));
    await race(40, (agent, index) => agent.ask(toConfirm(calls[index % 20], index % 20)));
    await race(20, (agent, index) => confirm(agent, calls[index], index));
    const replies = await race(40, (agent, index) =>
      index % 2 ? agent.reject(idOf(index >> 1), "its user") : agent.verify(calls[index >> 1]),
    );
    const rejections = await query(store.database, `select 1 from audit_log where body like '%"rejected"%'`);
    const receipts = count(replies.filter(Boolean), "claimed");
    expect(receipts + rejections.length).toBe(20);
    expect(await query(store.database, "select id from shared_args")).toHaveLength(20);
    const { database, signer } = await open(store);
    expect(await verifyLog(database, { service: signer.publicKey, passkeys: [] })).toMatchObject({
      receipts,
    });
  });

  const marking = { thread: "held", source: "mail", cleanTurns: [], findings: [] };

  test.each([
    ["a mark", "marks", (agent) => agent.mark(marking)],
    ["a confirmation", "requests", (agent, call) => confirm(agent, call, 0)],
    ["a rejection", "requests", (agent) => agent.reject(idOf(0), "its user")],
    ["a refused call's count of resumes", "requests", (agent) => agent.noteAnswers(idOf(0), 1)],
  ])("claim other threads' calls while %s waits", async (_, table, change) => {
    const { store, agents } = await cluster();
    const call = await signCall(agents[0], "task", {}, "held");
    await agents[0].ask(toConfirm(call, 0));
    await agents[0].mark(marking);
    await whileHeld(store, table, () => change(agents[0], call), agents[1]);
  });

  test("claim calls while the same replica's index of activity waits", async () => {
    const store = await newStore();
    const { calls, signer, activity } = await open(store);
    const agent = embeddedAgent(calls, signer);
    await agent.verify(await signCall(agent, "first"));
    await whileHeld(store, "activity_cursors", () => activity.catchUp(), agent);
  });

  test("lose no update, whether a change names its keys, too many, or none", async () => {
    const store = await newStore();
    const proxy = await atADistance(store.database);
    const cores = await Promise.all(times(3, () => open({ ...store, database: proxy.url })));
    proxy.ms = 2;
    const keysOf = (name, index) => [[name], [name], undefined, [name, ...times(300, String)], []][index % 5];
    await Promise.all(
      times(12, async (client) => {
        for (let round = 0; round < 5; round++) {
          const name = `count ${client % 2}`;
          function* change(_, hold) {
            hold([name]);
            return yield* increment(name);
          }
          await cores[client % 3].journal.commit(change, { keys: keysOf(name, client + round) });
        }
      }),
    );
    const counts = await cores[0].database.read(all`select value from settings where name like 'count %'`);
    expect(counts).toEqual([{ value: "30" }, { value: "30" }]);
  });

  test("send 64 conversations' claims and results in as few round trips as one's", async () => {
    const store = await newStore();
    const proxy = await atADistance(store.database);
    const { calls, signer } = await open({ ...store, database: proxy.url });
    const agent = embeddedAgent(calls, signer);
    async function tripsOf(conversations) {
      const converse = async (index) => {
        const thread = `${conversations} ${index}`;
        const signed = await signCall(agent, "task", {}, thread);
        const charges = [charge("all", 100, { windowMs: 1000 }), charge(thread, 1)];
        expect((await agent.verify({ ...signed, charges })).status).toBe("claimed");
        const call = payCall("task", thread);
        await agent.finish({ ...call, attempt: 1, state: "done", result: "1", sideEffect: true }, call);
      };
      const before = proxy.roundTrips;
      await Promise.all(times(conversations, converse));
      return proxy.roundTrips - before;
    }
    await tripsOf(2);
    expect([await tripsOf(1), await tripsOf(64)]).toEqual([5, 5]);
  });
});
