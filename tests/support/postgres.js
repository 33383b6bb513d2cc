import { join } from "node:path";
import { afterAll, beforeAll, describe } from "vitest";
import { newKey, POSTGRES_FOLDER, startPostgres } from "./postgres-server.js";
import { describeWith } from "./programs.js";
import { scratchFolder } from "./scratch.js";

const POSTGRES = { path: POSTGRES_FOLDER, name: "PostgreSQL", install: "apt-get install postgresql" };

/** A suite with a PostgreSQL server. `suite` is given `newStore()`, which resolves to `{ database, key }`. */
export function describeOnPostgres(title, suite) {
  describeWith(POSTGRES, `${title}, on PostgreSQL`, () => {
    let server;
    beforeAll(async () => {
      server = await startPostgres();
    });
    afterAll(() => server?.stop());
    suite(async () => ({ database: await server.newDatabase(), key: newKey() }));
  });
}

/** The same suite on each database. `newStore()` resolves to `{ home }` or `{ database, key }`. */
export function describeOnEachStore(title, suite) {
  describe(`${title}, on SQLite`, () => suite(async () => ({ home: join(scratchFolder(), "home") })));
  describeOnPostgres(title, suite);
}
