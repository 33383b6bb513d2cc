// One store has one service key. A second would sign receipts and log heads that nobody can verify.
import { existsSync } from "node:fs";
import { CallsealError } from "../errors.js";
import { ensureKeyFile, type Signer, signerFromSeed } from "./key-file.js";
import { inheritanceOf, isKey, serviceSignerOf } from "./seal-key.js";
import { setting } from "./settings.js";
import { type Database, run, type SqlTask } from "./sql.js";

/** Version 0.1 kept the private key under this name when it was given no file. */
const STORED_SEED = "service_private_key";

function* pin({ publicKey }: Signer): SqlTask {
  yield* run`insert into settings (name, value) values ('service_public_key', ${publicKey})
    on conflict (name) do nothing`;
  if ((yield* setting("service_public_key")) !== publicKey) throw keyIsElsewhere();
}

function badKey(problem: string): CallsealError {
  return new CallsealError("invalid_key_file", problem);
}

function keyIsElsewhere(): CallsealError {
  return badKey(
    "This store was started with another service key. Give that one as key, --key or CALLSEAL_KEY. A key file can also go in CALLSEAL_SERVICE_KEY.",
  );
}

/** `key` is the secret from `keygen`, or a key file's path. The store's first start makes a file that is missing. */
export async function serviceKey(database: Database, key: string | undefined): Promise<Signer> {
  if (await database.read(setting(STORED_SEED))) {
    throw badKey(
      "This database holds the service's private key. Move it out with `callseal move-key --out FILE`, then give that file as --key.",
    );
  }
  const pinned = await database.read(setting("service_public_key"));
  if (key === undefined) {
    if (pinned)
      throw badKey(
        "No key was given. Give the one that this database was started with, as key, --key or CALLSEAL_KEY.",
      );
    throw badKey(
      "A database needs a key. Make one with `callseal keygen`, and set it as CALLSEAL_KEY or key.",
    );
  }
  if (pinned && !isKey(key) && !existsSync(key))
    throw badKey(`${key} does not exist. ${keyIsElsewhere().message}`);
  const signer = isKey(key) ? serviceSignerOf(key) : ensureKeyFile(key).signer;
  if (signer.publicKey !== pinned) await database.write(pin(signer), { durable: true });
  const inherited = isKey(key) ? await database.read(inheritanceOf(key, signer)) : undefined;
  return { ...signer, secrets: inherited?.secrets, formerKeys: inherited?.formerKeys };
}

/** The key leaves the database only once it has been read back from `file`. */
export async function moveKeyOut(database: Database, file: string): Promise<void> {
  const seed = await database.read(setting(STORED_SEED));
  if (!seed) throw new CallsealError("not_found", "This database holds no private key.");
  if (ensureKeyFile(file, undefined, seed).signer.publicKey !== signerFromSeed(seed).publicKey) {
    throw new CallsealError("conflict", `${file} holds another key. Name a file that does not exist.`);
  }
  await database.write(run`delete from settings where name = ${STORED_SEED}`, { durable: true });
}
