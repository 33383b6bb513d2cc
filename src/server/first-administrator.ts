import type { Core } from "../service/core.js";
import { activePasskeys } from "../service/team/passkeys.js";
import { run } from "../store/sql.js";

/** An invitation's token, while no administrator has a passkey. */
export async function inviteFirstAdministrator(core: Core, name: string): Promise<string | undefined> {
  const passkeys = await core.database.read(activePasskeys());
  if (passkeys.some(({ role }) => role === "administrator")) return undefined;
  const token = await core.people.invite(name, "administrator");
  // A link from an earlier start must not outlive the one that gets used.
  await core.journal.commit(
    () => run`delete from invitations where role = 'administrator' and token_hash <> (
      select token_hash from invitations where role = 'administrator' order by expires_at desc, token_hash limit 1)`,
  );
  return token;
}
