import type { Authority } from "../service/authority.js";
import { badReply } from "./http.js";
import type { Connection } from "./remote.js";

export async function openFortSignalAuthority(_connection: Connection, _home: string): Promise<Authority> {
  throw badReply("it is not a callseal service");
}
