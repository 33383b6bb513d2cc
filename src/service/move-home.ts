// Moves a home into PostgreSQL. The home's agent is stopped first, so that no approval can run in both places.
// The copy is one transaction and the home keeps its rows, so a move that is cut off can be run again.
import { randomUUID } from "node:crypto";
import { verifyEd25519 } from "#crypto";
import { append, emptyChain, type Head, headPayload } from "../audit/chain.js";
import { cutPayload } from "../audit/cut.js";
import { verifyLog } from "../audit/verify-log.js";
import { CallsealError, messageOf } from "../errors.js";
import { homeFiles } from "../store/home.js";
import { type KeyFile, type Signer, secretsOf } from "../store/key-file.js";
import { openPostgres } from "../store/postgres.js";
import { overRows } from "../store/rows.js";
import { agentSignerOf, inheritanceSetting, serviceSignerOf } from "../store/seal-key.js";
import { saveSetting, setting } from "../store/settings.js";
import { all, first, run, type SqlTask, type Value } from "../store/sql.js";
import { type Connection, connect } from "../store/sqlite-connection.js";
import type { Core } from "./core.js";
import { databaseId } from "./ledger/ledger-id.js";

export interface Move {
  home: string;
  database: string;
  key: string;
  /** A home that only `serve` has used has none. */
  agent?: Required<KeyFile>;
  /** The `name` that the seal will have. */
  name?: string;
}

const ROWS_A_PAGE = 256;
const TABLES =
  "select name from sqlite_master where type = 'table' and name <> 'migrations' and name not like 'sqlite%'";

function* refuseUsed(tables: readonly string[]): SqlTask {
  for (const table of tables) {
    if (yield* first([`select 1 from ${table} limit 1`])) {
      throw new CallsealError(
        "conflict",
        "The database is in use: callseal has run on it. Name an empty one.",
      );
    }
  }
}

/** Every claim is logged in its own transaction, so this also stops a process that already has the home open. */
function* stopAgent(agentId: string | undefined): SqlTask {
  const hex = Buffer.from(agentId ?? "")
    .toString("hex")
    .toUpperCase();
  const when = agentId === undefined ? "" : `when hex(json_extract(new.body, '$.agent')) = '${hex}'`;
  yield* run([
    `create trigger if not exists moved_${hex} before insert on audit_records ${when}
      begin select raise(abort, 'It was moved into PostgreSQL.'); end`,
  ]);
  yield* saveSetting(`moved:${agentId ?? ""}`, "begun");
}

function* copyTable(source: Connection, table: string): SqlTask {
  const page = source.prepare(
    `select rowid as place, * from ${table} where rowid > ? order by rowid limit ${ROWS_A_PAGE}`,
  );
  let insert: ReturnType<typeof overRows> | undefined;
  for (let after: Value | undefined = 0; ; ) {
    const rows = page.all(after) as Record<string, Value>[];
    if (!rows[0]) return;
    insert ??= overRows(`insert into ${table} ("${Object.keys(rows[0]).slice(1).join('", "')}") values ...`);
    yield* insert(rows.map((row) => Object.values(row).slice(1)));
    // A reply for each page keeps the unsent rows few.
    yield* first`select 1`;
    after = rows.at(-1)?.place;
  }
}

/** The records and their hashes stay as they are. The new key signs only what the old one had. */
function* signAgain(from: Signer, to: Signer): SqlTask {
  for (const [table, payload] of [
    ["audit_heads", headPayload],
    ["audit_cuts", cutPayload],
  ] as const) {
    const update = [`update ${table} set signature = `, " where writer = ", ""];
    for (const head of yield* all<Head & { signature: string }>([`select * from ${table}`])) {
      if (!verifyEd25519(from.publicKey, payload(head), head.signature))
        throw new CallsealError("verification_failed", "The home's log was not signed by its key.");
      yield* run(update, to.sign(payload(head)), head.writer);
    }
  }
}

function* changeKeys({ key, agent, name }: Move, former: Signer): SqlTask {
  const [service, at] = [serviceSignerOf(key), Date.now()];
  const until = new Date(at).toISOString();
  const changeOf = (action: string, subject: string, from: Signer, to: Signer) => {
    const signature = from.sign(
      Buffer.from(JSON.stringify(["callseal.key-change.v1", from.publicKey, to.publicKey, until])),
    );
    const details = { from: from.publicKey, to: to.publicKey, until, signature };
    return { at, kind: "administered", action, subject, by: "move", details } as const;
  };
  const changes = [changeOf("service.rekey", "service", former, service)];
  yield* signAgain(former, service);
  yield* saveSetting("service_public_key", service.publicKey);
  const formerKeys = [{ key: former.publicKey, until }];
  yield* saveSetting(...inheritanceSetting(key, service, { secrets: secretsOf(former), formerKeys }));
  if (agent) {
    const { agentId, signer } = agent;
    const heir = agentSignerOf(key, name);
    yield* saveSetting(...inheritanceSetting(key, heir, { agentId, secrets: secretsOf(signer) }));
    yield* run`update agents set public_key = ${heir.publicKey} where id = ${agentId}`;
    changes.push(changeOf("agent.rekey", agentId, signer, heir));
  }
  yield* append(emptyChain(randomUUID()), changes, service);
}

/** `home` is the open store of `move.home`. */
export async function moveHome(home: Core, move: Move): Promise<void> {
  const { publicKey } = serviceSignerOf(move.key);
  const mark = `moved:${move.agent?.agentId ?? ""}`;
  const id = await home.journal.commit(databaseId);
  const target = await openPostgres(move.database);
  let source: Connection | undefined;
  try {
    source = await connect(homeFiles(move.home).database);
    const snapshot = source;
    const tables = (snapshot.prepare(TABLES).all() as { name: string }[]).map(({ name }) => name);
    const moved = JSON.stringify([id, mark, publicKey, agentSignerOf(move.key, move.name).publicKey]);
    if ((await target.read(setting("moved_from"))) !== moved) {
      if ((await home.database.read(setting(mark))) === "done")
        throw new CallsealError("conflict", "It has been moved already, with another database, key or name.");
      await target.read(refuseUsed(tables));
      await verifyLog(home.database, {
        service: home.signer.publicKey,
        passkeys: await home.people.passkeys(),
      });
      await home.journal.commit(() => stopAgent(move.agent?.agentId));
      // Other projects may go on writing to the home. One transaction reads every table as of one moment.
      snapshot.exec("begin");
      function* copy(): SqlTask {
        yield* refuseUsed(tables);
        for (const table of tables) yield* copyTable(snapshot, table);
        yield* run`delete from settings where name in ('port', 'url', 'first_project') or name like 'moved:%'`;
        // A link or a sign-in from a laptop opens nothing in production.
        yield* run`delete from sessions`;
        yield* run`delete from invitations`;
        yield* changeKeys(move, home.signer);
        yield* saveSetting("moved_from", moved);
      }
      await target.write(copy(), { durable: true }).catch((cause: unknown) => {
        const problem = `The move did not finish, and the home has lost nothing. Run the command again: ${messageOf(cause)}`;
        throw new CallsealError("store_unavailable", problem, { cause });
      });
    }
    await home.journal.commit(() => saveSetting(mark, "done"));
  } finally {
    source?.close();
    await target.close();
  }
}
