// Turns a folder of stored state into text, and back. A SQLite file becomes SQL, and the rest is copied.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "better-sqlite3";

/** A home names two things by the hash of a path. A fixture names them by these words, so it opens anywhere. */
function hashedNames(folder) {
  const hash = (name, encoding) => createHash("sha256").update(join(folder, name)).digest(encoding);
  return Object.entries({ PROJECT: hash("project", "base64url"), LOCK_FILE: hash("mcp.lock.json", "hex") });
}

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());

function write(file, content) {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, content, { mode: 0o600 });
}

function literal(value) {
  if (typeof value === "string") return `'${value.replaceAll("'", "''")}'`;
  if (!Buffer.isBuffer(value)) return String(value);
  const isText = !value.includes(0) && Buffer.from(String(value)).equals(value);
  return isText ? `cast(${literal(String(value))} as blob)` : `x'${value.toString("hex")}'`;
}

function dump(file) {
  const database = new Sqlite(file).defaultSafeIntegers();
  const lines = ["journal_mode", "user_version"].map(
    (name) => `pragma ${name} = ${database.pragma(name, { simple: true })}`,
  );
  lines.push("pragma foreign_keys = off", "begin");
  const schema = database.prepare("select type, name, sql from sqlite_master where sql is not null").all();
  for (const { type, name, sql } of schema) {
    lines.push(sql);
    if (type !== "table") continue;
    for (const row of database.prepare(`select * from "${name}"`).raw().all())
      lines.push(`insert into "${name}" values (${row.map(literal).join(", ")})`);
  }
  database.close();
  return `${lines.join(";\n")};\ncommit;\n`;
}

export function pack(folder, fixture) {
  for (const name of filesIn(folder).filter((name) => !/-(wal|shm)$/.test(name))) {
    const target = hashedNames(folder).reduce((path, [word, hash]) => path.replace(hash, word), name);
    if (name.endsWith(".db")) write(join(fixture, `${target}.sql`), dump(join(folder, name)));
    else write(join(fixture, target), readFileSync(join(folder, name)));
  }
}

export function unpack(fixture, folder) {
  for (const name of filesIn(fixture)) {
    const target = hashedNames(folder).reduce((path, [word, hash]) => path.replace(word, hash), name);
    const content = readFileSync(join(fixture, name), "utf8");
    if (name.endsWith(".db.sql")) {
      const file = join(folder, target.slice(0, -".sql".length));
      write(file, "");
      new Sqlite(file).exec(`pragma synchronous = off; ${content}`).close();
    } else write(join(folder, target), content);
  }
}
