import type { Core } from "../service/core.js";
import type { Role } from "../service/team/passkeys.js";
import { SoftwarePasskey } from "./software-passkey.js";

/** A passkey is bound to a host name and not to a port, so this serves for any `localhost` listener. */
const ORIGIN = "http://localhost";

export async function enrollSoftwarePasskey(
  { people }: Core,
  name: string,
  role: Role,
  origin = ORIGIN,
): Promise<SoftwarePasskey> {
  const passkey = new SoftwarePasskey();
  const token = await people.invite(name, role);
  const { options } = await people.invitation(token, origin);
  await people.enroll(token, passkey.register(options, origin), origin);
  return passkey;
}
