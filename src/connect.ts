import { CallsealError } from "./errors.js";
import type { Authority } from "./protocol/authority.js";
import { badReply, ServiceHttp } from "./protocol/client/http.js";
import { type Connection, PUBLISHED_KEYS, remoteAuthority } from "./protocol/client/remote.js";
import type { ResolvedService } from "./protocol/client/settings.js";
import { nameOfAgentKey, readAgentKey } from "./store/key-file.js";
import type { Project } from "./store/project.js";

/** Reads the agent's key, learns the service's, and picks the protocol that the service speaks. */
export async function connect(
  settings: ResolvedService,
  home: string,
  project?: Project,
): Promise<Authority> {
  const { signer, agentId: idInFile } = readAgentKey(settings.agentKey);
  const agentId = settings.agentId ?? idInFile;
  if (!agentId)
    throw new CallsealError("invalid_key_file", `${nameOfAgentKey(settings.agentKey)} has no agentId.`);
  const http = new ServiceHttp(settings);
  try {
    const published = await http.expect(PUBLISHED_KEYS, { path: "/.well-known/fs-keys.json" });
    const [first, ...others] = published.keys
      .map(({ x }) => x)
      .filter((key) => key === (settings.publicKey ?? key));
    if (!first) throw badReply("its key is not the one given as publicKey");
    const connection: Connection = { http, settings, agentId, signer, serviceKeys: [first, ...others] };
    // A service of the first release does not name its database, so its key stands in.
    if (published.callseal) return remoteAuthority(connection, published.callseal.database ?? first);
    return await (await import("./fortsignal/client.js")).openFortSignalAuthority(connection, home, project);
  } catch (error) {
    await http.close();
    throw error;
  }
}
