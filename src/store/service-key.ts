// One store has one service key. A second would sign receipts and log heads that nobody can verify.
import { existsSync } from "node:fs";
import { CallsealError } from "../errors.js";
import { ensureKeyFile, newSeed, type Signer, signerFromSeed } from "./key-file.js";
import { inheritanceOf, isKey, serviceSignerOf } from "./seal-key.js";
import { setting } from "./settings.js";
import { type Database, run, type SqlTask } from "./sql.js";

function* keyInDatabase(): SqlTask<Signer> {
  const seed = yield* setting("service_private_key");
  if (seed) return signerFromSeed(seed);
  if (yield* setting("service_public_key")) throw keyIsElsewhere();
  const made = newSeed();
  yield* run`insert into settings (name, value) values ('service_private_key', ${made})`;
  return yield* pin(signerFromSeed(made));
}

function* pin(signer: Signer): SqlTask<Signer> {
  yield* run`insert into settings (name, value) values ('service_public_key', ${signer.publicKey})
    on conflict (name) do nothing`;
  if ((yield* setting("service_public_key")) !== signer.publicKey) throw keyIsElsewhere();
  return signer;
}

function keyIsElsewhere(): CallsealError {
  return new CallsealError(
    "invalid_key_file",
    "This store was started with another service key. Give the key that it was started with, or name that key's file with --key or CALLSEAL_SERVICE_KEY.",
  );
}

/** The key in `file`, or with no file the one in the database. Either is made on the store's first start. */
export async function serviceKey(database: Database, file: string | undefined): Promise<Signer> {
  if (file === undefined) return database.write(keyInDatabase(), { durable: true });
  const pinned = await database.read(setting("service_public_key"));
  if (isKey(file)) {
    const signer = serviceSignerOf(file);
    if (signer.publicKey !== pinned) await database.write(pin(signer), { durable: true });
    const { secrets, formerKeys } = (await database.read(inheritanceOf(file, signer))) ?? {};
    return { ...signer, secrets, formerKeys };
  }
  if (pinned && !existsSync(file)) {
    throw new CallsealError("invalid_key_file", `${file} does not exist. ${keyIsElsewhere().message}`);
  }
  const { signer } = ensureKeyFile(file);
  return signer.publicKey === pinned ? signer : database.write(pin(signer), { durable: true });
}
