import { Journal } from "../audit/journal.js";
import { Lazy } from "../lazy.js";
import type { Signer } from "../store/key-file.js";
import type { Database } from "../store/sql.js";
import { Activity } from "./activity/activity.js";
import { Requests } from "./approvals/requests.js";
import { Calls } from "./ledger/calls.js";
import { databaseId } from "./ledger/ledger-id.js";
import { People } from "./team/people.js";

/** What each part of the service works with. Reads go to `database`; every write goes through `journal`. */
export interface Backing {
  database: Database;
  journal: Journal;
  signer: Signer;
}

/** The approval service, with no transport around it. */
export interface Core extends Backing {
  calls: Calls;
  requests: Requests;
  people: People;
  activity: Activity;
  databaseId(): Promise<string>;
  close(): Promise<void>;
}

export function createCore(database: Database, signer: Signer): Core {
  const backing = { database, signer, journal: new Journal(database, signer) };
  const requests = new Requests(backing);
  const activity = new Activity(backing);
  const id = new Lazy(() => backing.journal.commit(databaseId));
  return {
    ...backing,
    calls: new Calls(backing),
    requests,
    people: new People(backing),
    activity,
    databaseId: () => id.get(),
    async close(): Promise<void> {
      requests.close();
      const indexed = activity.close();
      await backing.journal.flush().finally(() => indexed.then(() => database.close()));
    },
  };
}
