// An agent's two credentials: its key file, and an API key.
import type { AgentRow, ApiKeyRow } from "../../service/team/rows.js";
import { type Child, el } from "../dom.js";
import { notice } from "../layout.js";
import {
  action,
  badge,
  destructiveAction,
  field,
  form,
  input,
  intro,
  row,
  rows,
  shownOnce,
  type ViewContext,
  when,
} from "./parts.js";
import { list, post, signAndPost } from "./service.js";

/** The key is made here, and only its public half is sent. */
async function issueKey(
  agentId: string,
  register: (key: { id: string; publicKey: string }) => Promise<unknown>,
  context: ViewContext,
): Promise<void> {
  const pair = (await crypto.subtle.generateKey("Ed25519", true, ["sign", "verify"])) as CryptoKeyPair;
  const { d: privateKey, x: publicKey = "" } = await crypto.subtle.exportKey("jwk", pair.privateKey);
  await register({ id: agentId, publicKey });
  const text = `${JSON.stringify({ version: 1, agentId, privateKey, publicKey }, null, 2)}\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  const save = el("a", { class: "button", href, download: `${agentId}-key.json` }, "Download it again");
  save.click();
  const advice =
    "It was made in this browser, and the service has no copy. Keep it secret, and delegate to the agent next.";
  await context.redraw(
    el("div", { class: "card", role: "status" }, notice("good", "key", "Key file downloaded", advice), save),
  );
}

function agentRow({ id, publicKey, delegatedUntil }: AgentRow, context: ViewContext): HTMLElement {
  return row(
    id,
    delegatedUntil ? badge("good", "delegated") : badge("neutral", "no delegation"),
    [
      el("code", { class: "preview" }, publicKey),
      ...(delegatedUntil ? ["Until ", when(delegatedUntil)] : []),
    ],
    action("button small danger", ["Replace key"], async () => {
      if (!confirm(`Replace the key of ${id}? Its key file and its delegation stop working.`)) return;
      await issueKey(id, (key) => signAndPost("agents/rekey", key), context);
    }),
  );
}

export async function agentsView(context: ViewContext): Promise<Child[]> {
  const agents = await list<AgentRow>("agents");
  return [
    intro("An agent signs its calls with a key file, within a delegation."),
    form("Create agent", [field("Agent id", input("id"))], (value) =>
      issueKey(value("id"), (key) => post("agents/create", key), context),
    ),
    rows(
      agents.map((agent) => agentRow(agent, context)),
      "There is no agent yet.",
    ),
  ];
}

function apiKeyRow({ id, name, createdAt, revokedAt }: ApiKeyRow, context: ViewContext): HTMLElement {
  const question = `Revoke ${name}? Whatever uses it is refused at once.`;
  return row(
    name,
    revokedAt ? badge("bad", "revoked") : badge("good", "valid"),
    [el("code", {}, id), " · made ", when(createdAt)],
    !revokedAt && destructiveAction("Revoke", question, () => post("api-keys/revoke", { id }), context),
  );
}

export async function apiKeysView(context: ViewContext): Promise<Child[]> {
  const keys = await list<ApiKeyRow>("api-keys");
  return [
    intro("An API key lets a program reach the service. It cannot approve, delegate or open this console."),
    form("Create API key", [field("Name", input("name"))], async (value) => {
      const { key } = await signAndPost<{ key: string }>("api-keys/create", { name: value("name") });
      await context.redraw(shownOnce("API key created", "Copy it now. It is not shown again.", key));
    }),
    rows(
      keys.map((key) => apiKeyRow(key, context)),
      "There is no API key yet.",
    ),
  ];
}
