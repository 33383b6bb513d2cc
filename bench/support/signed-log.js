// The least that the promises take: signatures and commits, inside the tool of a bare agent. It judges nothing.
import { generateKeyPairSync, hash, sign } from "node:crypto";
import { join } from "node:path";
import { scratchFolder } from "./measure.js";

/** Gives `work` with a signed record that survives a kill. A write first has a receipt that survives a power cut. */
export async function withSignedLog(kind, work, atEnd) {
  const { default: Sqlite } = await import("better-sqlite3");
  const database = new Sqlite(join(scratchFolder(), "floor.db"));
  atEnd(() => database.close());
  database.exec("pragma journal_mode = wal; pragma synchronous = normal; create table log (body, signature)");
  const insert = database.prepare("insert into log values (?, ?)");
  const { privateKey } = generateKeyPairSync("ed25519");
  const signed = (text) => sign(null, hash("sha256", text, "buffer"), privateKey).toString("base64url");
  let head = "";
  function log(entry) {
    const body = JSON.stringify(entry);
    head = hash("sha256", head + body);
    insert.run(body, signed(head));
  }
  return (args) => {
    if (kind === "writes") {
      const signature = signed(JSON.stringify(args));
      database.exec("pragma synchronous = full");
      log({ args, signature, receipt: signed(signature) });
      database.exec("pragma synchronous = normal");
    }
    const result = work(args);
    log({ args, result: kind === "writes" ? result : hash("sha256", result) });
    return result;
  };
}
