import type { Core } from "../service/core.js";
import { requirePersonName } from "../service/team/invitations.js";
import type { Role } from "../service/team/passkeys.js";
import { run } from "../store/sql.js";
import { SoftwarePasskey } from "./software-passkey.js";

/** A passkey is bound to a host name and not to a port, so this serves for any `localhost` listener. */
const ORIGIN = "http://localhost";

export async function enrollSoftwarePasskey(
  { people, journal }: Core,
  name: string,
  role: Role,
  origin = ORIGIN,
): Promise<SoftwarePasskey> {
  const passkey = new SoftwarePasskey();
  requirePersonName(name);
  // Tests that share a store may each enrol under one name, even at the same moment.
  await journal.commit(
    () => run`insert into people (name, role) values (${name}, ${role}) on conflict (name) do nothing`,
  );
  const token = await people.invitePasskey(name);
  const { options } = await people.invitation(token, origin);
  await people.enroll(token, passkey.register(options, origin), origin);
  return passkey;
}
