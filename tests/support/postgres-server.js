// A real PostgreSQL on loopback, in a scratch folder. The benchmarks use it too, so it does not import vitest.

import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
export const POSTGRES_FOLDER = [
  ...versions.map((version) => join(DEBIAN, version, "bin")),
  ...process.env.PATH.split(delimiter),
].find((folder) => existsSync(join(folder, "initdb")));

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export async function query(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return client
    .query(text)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

/** PostgreSQL refuses to run as root. */
export function unprivileged(folder) {
  if (process.getuid?.() !== 0) return {};
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
  chownSync(folder, uid, gid);
  return { uid, gid };
}

export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "callseal-postgres-"));
  const options = { ...unprivileged(folder), cwd: folder, stdio: "ignore" };
  const setup = ["-D", folder, "-U", "callseal", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
  execFileSync(join(POSTGRES_FOLDER, "initdb"), setup, { ...options, stdio: "pipe" });
  const port = await freePort();
  const listen = ["-D", folder, "-h", "127.0.0.1", "-p", String(port), "-k", ""];
  const server = spawn(join(POSTGRES_FOLDER, "postgres"), listen, options);
  const exited = once(server, "exit");
  const quit = () => server.kill("SIGQUIT");
  process.once("exit", quit);
  const urlOf = (name) => `postgres://callseal@127.0.0.1:${port}/${name}`;
  while (!(await query(urlOf("postgres"), "select 1").catch(() => false))) {
    if (server.exitCode !== null) throw new Error("PostgreSQL did not start.");
    await sleep(50);
  }
  return {
    pid: server.pid,
    /** Resolves to the URL of a new, empty database. */
    async newDatabase() {
      const name = `test_${randomBytes(6).toString("hex")}`;
      await query(urlOf("postgres"), `create database ${name}`);
      return urlOf(name);
    },
    async stop() {
      quit();
      await exited;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** A key as `callseal keygen` prints it. */
export const newKey = () => `callseal_key_${randomBytes(32).toString("base64url")}`;
