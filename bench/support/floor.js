// The least that a command's job takes, with no callseal. Usage: node floor.js JOB FILE
import assert from "node:assert/strict";
import { createHash, generateKeyPairSync, sign, verify } from "node:crypto";
import { readFileSync } from "node:fs";

const sha256 = (text) => createHash("sha256").update(text).digest("base64url");

async function* pages(file) {
  const { default: Database } = await import("better-sqlite3");
  const database = new Database(file, { readonly: true });
  const page = database.prepare(
    "select * from audit_records where (writer, seq) > (?, ?) order by writer, seq limit 1000",
  );
  for (let rows = page.all("", 0); rows.length > 0; rows = page.all(rows.at(-1).writer, rows.at(-1).seq))
    yield rows;
}

const JOBS = {
  async "parse YAML"(file) {
    assert((await import("yaml")).parse(readFileSync(file, "utf8")).tools);
  },
  "parse JSON": (file) => assert(JSON.parse(readFileSync(file, "utf8")).events),
  async "parse the log"(file) {
    for await (const rows of pages(file)) for (const { body } of rows) assert(JSON.parse(body).kind);
  },
  async "hash the log"(file) {
    let previous;
    for await (const rows of pages(file)) {
      for (const { seq, body, hash } of rows) {
        if (seq > 1) assert.equal(sha256(`${previous}\n${body}`), hash);
        previous = hash;
      }
    }
  },
  /** A receipt holds two signatures. Any signature takes as long to check as another. */
  "hash and verify"(file) {
    const { publicKey, privateKey } = generateKeyPairSync("ed25519");
    const signature = sign(null, Buffer.from(file), privateKey);
    for (const event of JSON.parse(readFileSync(file, "utf8")).events) {
      sha256(JSON.stringify(event));
      for (let left = event.data.receipt ? 2 : 0; left > 0; left--)
        assert(verify(null, Buffer.from(file), publicKey, signature));
    }
  },
};

await JOBS[process.argv[2]](process.argv[3]);
