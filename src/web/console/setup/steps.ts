// Connecting an agent takes several changes. Each looks first at what exists, so a second try finishes the first.
import type { AgentRow, PolicyRow } from "../../../service/team/rows.js";
import { canonicalJson, type JsonObject } from "../../../verify/canonical.js";
import { get, list, post, signAndPost } from "../service.js";
import { type AgentKey, newAgentKey } from "./agent-key.js";
import { type Proposed, propose } from "./proposal.js";
import { checkedRules } from "./rules-editor.js";

/** The secrets that earlier tries made, which the service cannot give again. */
export interface Secrets {
  agentKey?: AgentKey;
  apiKey?: string;
}

export interface Connection extends Secrets {
  agentKey: AgentKey;
  service: { url: string; publicKey: string };
  delegation: Proposed;
}

async function addPolicy(name: string, rules: JsonObject): Promise<string> {
  const isSame = (policy: PolicyRow): boolean =>
    policy.name === name && canonicalJson(policy.rules) === canonicalJson(rules);
  const policy = (await list<PolicyRow>("policies")).find(isSame);
  return (policy ?? (await post<{ id: string }>("policies/create", { name, rules }))).id;
}

async function registerKey({ agentId: id, publicKey }: AgentKey): Promise<void> {
  const agent = (await list<AgentRow>("agents")).find((agent) => agent.id === id);
  if (!agent) return post("agents/create", { id, publicKey });
  if (agent.publicKey === publicKey) return;
  if (!confirm(`${id} exists already. Replace its key? Its old key and its delegation stop working.`))
    throw new Error("An agent with this id exists already. Choose another id.");
  await signAndPost("agents/rekey", { id, publicKey });
}

export async function connectAgent(value: (name: string) => string, secrets: Secrets): Promise<Connection> {
  const id = value("agent");
  const rules = value("policy") ? undefined : await checkedRules(value("rules"));
  const service = await get<Connection["service"]>("connection");
  const agentKey = secrets.agentKey?.agentId === id ? secrets.agentKey : await newAgentKey(id);
  secrets.agentKey = agentKey;
  await registerKey(agentKey);
  const name = id.slice(0, 100);
  if (value("apiKey") === "new")
    secrets.apiKey ??= (await signAndPost<{ key: string }>("api-keys/create", { name })).key;
  const policy = rules ? await addPolicy(name, rules) : value("policy");
  return { ...secrets, agentKey, service, delegation: await propose(id, policy, value) };
}

/** The lines of a `.env` file. */
export function variablesOf({ service, agentKey, apiKey }: Connection): string {
  return Object.entries({
    CALLSEAL_URL: service.url,
    CALLSEAL_API_KEY: apiKey,
    CALLSEAL_AGENT_ID: agentKey.agentId,
    CALLSEAL_AGENT_KEY: agentKey.privateKey,
    CALLSEAL_SERVICE_PUBLIC_KEY: service.publicKey,
  })
    .flatMap(([name, value]) => (value ? `${name}=${value}` : []))
    .join("\n");
}
