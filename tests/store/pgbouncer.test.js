import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { all, first, openPostgres, run } from "../../dist/internals/service.js";
import { describeOnPostgres } from "../support/postgres.js";
import { freePort, query, unprivileged } from "../support/postgres-server.js";
import { describeWith, endWithTest, findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";

const PGBOUNCER = {
  path: findProgram(["pgbouncer"], ["/usr/sbin"]),
  name: "PgBouncer",
  install: "apt-get install pgbouncer",
};

async function isListening(port) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(Boolean, () => false)
    .finally(() => socket.destroy());
}

/** Resolves to the URL of `database` through a PgBouncer that has its defaults, but for `settings`. */
async function throughPgBouncer(database, settings, folder = scratchFolder()) {
  const [url, port] = [new URL(database), await freePort()];
  writeFileSync(join(folder, "users.txt"), '"callseal" ""\n');
  const lines = [
    ...["[databases]", `* = host=127.0.0.1 port=${url.port}`, "[pgbouncer]"],
    ...["listen_addr = 127.0.0.1", `listen_port = ${port}`, "unix_socket_dir ="],
    ...["auth_type = trust", "auth_file = users.txt", ...settings],
  ];
  writeFileSync(join(folder, "pgbouncer.ini"), `${lines.join("\n")}\n`);
  const options = { ...unprivileged(folder), cwd: folder, stdio: "ignore" };
  const pooler = spawn(PGBOUNCER.path, ["pgbouncer.ini"], options);
  endWithTest(pooler);
  while (!(await isListening(port))) {
    if (pooler.exitCode !== null) throw new Error("PgBouncer did not start.");
    await sleep(20);
  }
  url.port = port;
  return url.href;
}

async function opened(url) {
  const database = await openPostgres(url);
  onTestFinished(() => database.close());
  return database;
}

function* count() {
  const row = yield* first`select value from settings where name = 'count'`;
  const value = String(Number(row?.value ?? 0) + 1);
  yield* run`insert into settings (name, value) values ('count', ${value})
    on conflict (name) do update set value = excluded.value`;
  return Number(value);
}

describeOnPostgres("a database", (newStore) => {
  describeWith(PGBOUNCER, "behind PgBouncer", () => {
    test.each([
      ["session", []],
      ["transaction", ["default_pool_size = 2"]],
    ])("in %s mode keeps replicas' writes in turn, and leaves nothing in a session", async (mode, more) => {
      const url = await throughPgBouncer((await newStore()).database, [`pool_mode = ${mode}`, ...more]);
      const replicas = await Promise.all([opened(url), opened(url)]);
      const turns = Array.from({ length: 30 }, async (_, index) => {
        const replica = replicas[index % 2];
        const written = await replica.write(count(), { durable: true });
        const { value } = await replica.read(first`select value from settings where name = ${"count"}`);
        expect(Number(value)).toBeGreaterThanOrEqual(written);
        return written;
      });
      expect(new Set(await Promise.all(turns)).size).toBe(30);
      replicas[0].listen({ heard() {}, missed() {} });
      const inWrite = await replicas[0].write(all`show statement_timeout`, { durable: true });
      expect(inWrite).toEqual([{ statement_timeout: "15s" }]);
      const left = `select current_setting('statement_timeout') as timeout,
        (select string_agg(name, ' ') from pg_settings
          where source = 'session' and name <> 'application_name') as settings,
        (select count(*)::int from pg_prepared_statements) as prepared,
        (select count(*)::int from pg_stat_activity where query like 'listen %') as listeners,
        (select count(*)::int from pg_locks where locktype = 'advisory') as locks`;
      const nothing = [{ timeout: "0", settings: null, prepared: 0, listeners: 0, locks: 0 }];
      expect(await query(url, left)).toEqual(nothing);
    });

    test("with TLS names the cure for each failure, and opens once it is applied", async () => {
      const [{ database }, folder] = [await newStore(), scratchFolder()];
      const make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem";
      const urlFor = async (name) => {
        const names = ["-subj", `/CN=${name}`, "-addext", `subjectAltName=DNS:${name}`];
        execFileSync("openssl", [...make.split(" "), ...names], { cwd: folder, stdio: "ignore" });
        chmodSync(join(folder, "key.pem"), 0o644);
        const tls = ["sslmode = require", "key_file = key.pem", "cert_file = ca.pem"];
        const url = await throughPgBouncer(
          database,
          tls.map((line) => `client_tls_${line}`),
          folder,
        );
        return url.replace("127.0.0.1", "localhost");
      };
      const trusting = `?sslmode=verify-full&sslrootcert=${join(folder, "ca.pem")}`;
      await expect(opened(`${database}?sslmode=verify-full`)).rejects.toThrow("sslmode=disable");
      await expect(opened((await urlFor("db.invalid")) + trusting)).rejects.toThrow("use a host name");
      const url = await urlFor("localhost");
      await expect(opened(url)).rejects.toThrow("add sslmode=verify-full to");
      await expect(opened(`${url}?sslmode=verify-full`)).rejects.toThrow("sslrootcert=");
      expect(await (await opened(url + trusting)).write(count(), { durable: true })).toBe(1);
    });
  });

  test("reached directly keeps its prepared statements and its timeout", async () => {
    const database = await opened((await newStore()).database);
    expect(await database.read(all`show statement_timeout`)).toEqual([{ statement_timeout: "15s" }]);
    expect(await database.read(all`select name from pg_prepared_statements`)).not.toEqual([]);
  });
});
