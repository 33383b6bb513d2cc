// How much the database grows for each write, by who approves it. PostgreSQL compresses long values.
import { tool } from "@langchain/core/tools";
import { Command } from "@langchain/langgraph";
import { z } from "zod";
import { createSeal } from "../dist/index.js";
import { first, openCore } from "../dist/internals/service.js";
import { testApprover } from "../dist/testing/index.js";
import { newKey, POSTGRES_FOLDER, startPostgres } from "../tests/support/postgres-server.js";
import { conversation, repliesIn } from "./support/agents.js";
import { notes, times } from "./support/inputs.js";
import { printTable, scratchFolder } from "./support/measure.js";

const SIZES_KB = [5, 52, 520];
const WRITES = 10;
/** What a call's records and rows may add to one copy of its arguments. */
const MAX_EXTRA_KB = 20;
const PLAIN = z.object({ path: z.string(), content: z.string() });
const CASES = {
  "agent-signed": { schema: PLAIN },
  // The claim keeps what the schema made, for a replay.
  "with a schema's default": { schema: PLAIN.extend({ mode: z.string().default("w") }) },
  confirmed: { schema: PLAIN, approval: "confirm" },
  passkey: { schema: PLAIN, approval: "passkey" },
};

async function growthKb(store, { schema, approval }, kb) {
  const seal = createSeal({
    ...store,
    policy: { tools: { write: { risk: "write", afterUntrusted: "allow", approval } } },
    url: "http://localhost:1/approvals",
    user: () => ({ id: "customer" }),
    onApproval() {},
  });
  const approver = approval === "passkey" && (await testApprover(seal));
  async function resume({ __interrupt__: [{ value }] }) {
    const { id, user } = value.callseal;
    await (approver ? approver.approve(id) : seal.confirm(id, { user }));
    return new Command({ resume: "wake" });
  }
  const tools = [tool(() => "Written.", { name: "write", schema })];
  async function write(count) {
    const turns = times(count, (n) => ({
      name: "write",
      args: { path: "a.md", content: notes(kb * 1000, n) },
    }));
    repliesIn(await (await conversation({ seal, tools, turns, resume }))(), count);
  }
  await write(1);
  const { database, close } = await openCore(store);
  const size = () =>
    database.read(
      store.home
        ? first`select page_count * page_size as bytes from pragma_page_count, pragma_page_size`
        : first`select sum(pg_total_relation_size(relid)) as bytes from pg_stat_user_tables`,
    );
  const before = await size();
  await write(WRITES);
  const after = await size();
  await Promise.all([seal.close(), close()]);
  return (after.bytes - before.bytes) / WRITES / 1000;
}

const server = POSTGRES_FOLDER && (await startPostgres());
const STORES = {
  SQLite: () => ({ home: scratchFolder() }),
  ...(server && { PostgreSQL: async () => ({ database: await server.newDatabase(), key: newKey() }) }),
};
const rows = [];
try {
  for (const [store, newStore] of Object.entries(STORES)) {
    for (const kb of SIZES_KB) {
      const row = { store, "write, kB": kb };
      for (const [name, settings] of Object.entries(CASES)) {
        row[name] = await growthKb(await newStore(), settings, kb);
        if (row[name] > 1.05 * kb + MAX_EXTRA_KB) process.exitCode = 1;
      }
      rows.push(row);
    }
  }
} finally {
  await server?.stop?.();
}
printTable("The database's growth for one write, in kB. Target: the arguments once", rows);
