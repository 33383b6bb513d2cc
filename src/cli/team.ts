// These work on the store itself, so the service need not be running.
import { rmSync, writeFileSync } from "node:fs";
import { parse } from "node:path";
import type { Change } from "../audit/journal.js";
import { CallsealError } from "../errors.js";
import { readPolicyFile } from "../policy/load/file.js";
import { listGrants, revokeGrant } from "../service/approvals/grants.js";
import { openCore, type StoreOptions } from "../service/open.js";
import { createAgent, listAgents, rekeyAgent } from "../service/team/agents.js";
import { createApiKey, listApiKeys, revokeApiKey } from "../service/team/api-keys.js";
import {
  createPolicy,
  listDelegations,
  listPolicies,
  proposeDelegation,
} from "../service/team/delegations.js";
import { addMember, listMemberships, removeMember } from "../service/team/groups.js";
import {
  cancelInvitation,
  INVITATION_MINUTES,
  invite,
  invitePasskey,
  listInvitations,
} from "../service/team/invitations.js";
import { STORE_OWNER } from "../service/team/names.js";
import type { Role } from "../service/team/passkeys.js";
import { listPeople, removePasskey, removePerson, setRole } from "../service/team/roster.js";
import { servicePolicySchema } from "../service/team/service-policy.js";
import { keyFileText, newSeed, signerFromSeed } from "../store/key-file.js";
import { isKey } from "../store/seal-key.js";
import type { SqlTask } from "../store/sql.js";
import { printable, printableJson } from "../visible.js";
import { storeOf, withExistingStore } from "./home.js";

type Options = StoreOptions & JsonOption;
type OptionsWithUrl = Options & { url: string };

interface JsonOption {
  json?: boolean;
}

function report({ json }: JsonOption, result: object, ...lines: string[]): void {
  console.log(json ? printableJson(JSON.stringify(result)) : lines.map((line) => printable(line)).join("\n"));
}

function table<Row>({ json }: JsonOption, rows: Row[], columns: Record<string, (row: Row) => unknown>): void {
  if (json || rows.length === 0) {
    report({ json }, rows, "There are none.");
    return;
  }
  const cells = rows.map((row) => Object.values(columns).map((cell) => printable(String(cell(row)))));
  const lines = [Object.keys(columns), ...cells];
  const widths = Object.keys(columns).map((_, column) =>
    lines.reduce((width, line) => Math.max(width, line[column]?.length ?? 0), 0),
  );
  for (const line of lines)
    console.log(
      line
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    );
}

function time(epochMs: number | null): string {
  return epochMs === null ? "-" : new Date(epochMs).toISOString();
}

function read<Result>(options: Options, work: SqlTask<Result>): Promise<Result> {
  return withExistingStore(options, ({ database }) => database.read(work));
}

function commit<Result>(options: Options, change: Change<Result>): Promise<Result> {
  return withExistingStore(options, ({ journal }) => journal.commit(change));
}

/** A seal opens its database only on first use, so the first administrator is often invited to an empty one. */
async function startDatabase(options: Options): Promise<void> {
  const store = storeOf(options);
  if (store.database && store.key && isKey(store.key)) await (await openCore(store)).close();
}

export async function invitePerson(name: string, options: OptionsWithUrl & { role: Role }): Promise<void> {
  const { role, url } = options;
  if (role === "administrator") await startDatabase(options);
  const made = await commit(options, (log) => invite({ name, role, url }, { name: STORE_OWNER }, log));
  const [use, secret] =
    "link" in made
      ? [`This link enrols a passkey as ${name}.`, made.link]
      : [`This invitation lets /register/start replace the passkey of ${name}.`, made.invitation];
  report(options, made, `${use} It works once, for ${INVITATION_MINUTES} minutes.`, `  ${secret}`);
}

export async function linkForPasskey(
  name: string,
  options: OptionsWithUrl & { replace?: string },
): Promise<void> {
  const offer = { name, replaces: options.replace };
  const token = await commit(options, (log) => invitePasskey(offer, { name: STORE_OWNER }, log));
  const link = `${options.url}/enroll/${token}`;
  report(
    options,
    { link },
    `Whoever uses this link can act as ${name}, so give it to nobody else. It works once, for ${INVITATION_MINUTES} minutes.`,
    `  ${link}`,
  );
}

export async function showPasskeys(name: string, options: Options): Promise<void> {
  const person = (await read(options, listPeople())).find((candidate) => candidate.name === name);
  if (!person) throw new CallsealError("not_found", "There is no such person.");
  table(options, person.passkeys, {
    ID: (passkey) => passkey.id,
    ENROLLED: (passkey) => time(passkey.createdAt),
  });
}

export async function showInvitations(options: Options): Promise<void> {
  table(options, await read(options, listInvitations()), {
    ID: (invitation) => invitation.id,
    NAME: (invitation) => invitation.name,
    ROLE: (invitation) => invitation.role,
    PURPOSE: (invitation) => invitation.purpose,
    BY: (invitation) => invitation.invitedBy,
    UNTIL: (invitation) => time(invitation.expiresAt),
  });
}

export async function dropInvitation(id: string, options: Options): Promise<void> {
  await commit(options, (log) => cancelInvitation(id, STORE_OWNER, log));
  report(options, { cancelled: id }, `Cancelled ${id}.`);
}

export async function changeRole(name: string, role: Exclude<Role, "user">, options: Options): Promise<void> {
  await commit(options, (log) => setRole(name, role, STORE_OWNER, log));
  report(options, { name, role }, `${name} is now an ${role}.`);
}

export async function dropPasskey(name: string, id: string, options: Options): Promise<void> {
  const { cancelled } = await commit(options, (log) => removePasskey(name, id, STORE_OWNER, log));
  report(
    options,
    { removed: id, cancelled },
    `Removed the passkey ${id} of ${name}.`,
    ...cancelled.map((invited) => `Cancelled the link for ${invited}, which that passkey had made.`),
  );
}

export async function showPeople(options: Options): Promise<void> {
  table(options, await read(options, listPeople()), {
    NAME: (person) => person.name,
    ROLE: (person) => person.role,
    PASSKEYS: (person) => person.passkeys.length,
  });
}

export async function dropPerson(name: string, options: Options): Promise<void> {
  await commit(options, (log) => removePerson(name, STORE_OWNER, log));
  report(options, { removed: name }, `Removed ${name}.`);
}

export async function joinGroup(group: string, person: string, options: Options): Promise<void> {
  await commit(options, (log) => addMember({ group, person }, STORE_OWNER, log));
  report(options, { group, person }, `${person} is in ${group}.`);
}

export async function leaveGroup(group: string, person: string, options: Options): Promise<void> {
  await commit(options, (log) => removeMember({ group, person }, STORE_OWNER, log));
  report(options, { group, removed: person }, `Removed ${person} from ${group}.`);
}

export async function showGroups(options: Options): Promise<void> {
  table(options, await read(options, listMemberships()), {
    GROUP: (member) => member.group,
    PERSON: (member) => member.person,
  });
}

export async function addApiKey(name: string, options: Options): Promise<void> {
  const made = await commit(options, (log) => createApiKey(name, STORE_OWNER, log));
  report(options, made, `Made ${made.id}. Copy the key now: it is not shown again.`, `  ${made.key}`);
}

export async function showApiKeys(options: Options): Promise<void> {
  table(options, await read(options, listApiKeys()), {
    ID: (key) => key.id,
    NAME: (key) => key.name,
    CREATED: (key) => time(key.createdAt),
    REVOKED: (key) => time(key.revokedAt),
  });
}

export async function dropApiKey(id: string, options: Options): Promise<void> {
  await commit(options, (log) => revokeApiKey(id, STORE_OWNER, log));
  report(options, { revoked: id }, `Revoked ${id}.`);
}

export async function addAgent(id: string, options: Options & { out: string }): Promise<void> {
  await issueKey(createAgent, id, options);
}

export async function replaceAgentKey(id: string, options: Options & { out: string }): Promise<void> {
  await issueKey(rekeyAgent, id, options);
}

async function issueKey(
  register: typeof createAgent,
  id: string,
  options: Options & { out: string },
): Promise<void> {
  const seed = newSeed();
  const { publicKey } = signerFromSeed(seed);
  // Written first, so that no agent is registered whose key was lost.
  writeFileSync(options.out, keyFileText(seed, id), { mode: 0o600, flag: "wx", flush: true });
  await commit(options, (log) => register(id, publicKey, STORE_OWNER, log)).catch((error: unknown) => {
    rmSync(options.out);
    throw error;
  });
  report(
    options,
    { id, publicKey, keyFile: options.out },
    `Registered ${id}. Its key file is ${options.out}.`,
  );
}

export async function showAgents(options: Options): Promise<void> {
  table(options, await read(options, listAgents()), {
    ID: (agent) => agent.id,
    "PUBLIC KEY": (agent) => agent.publicKey,
    "DELEGATED UNTIL": (agent) => time(agent.delegatedUntil),
  });
}

export async function addPolicy(file: string, options: Options & { name?: string }): Promise<void> {
  const { content, locate } = readPolicyFile(file);
  const { data: rules, error } = servicePolicySchema.safeParse(content);
  if (error) {
    const problems = error.issues.map(
      ({ path, message }) => `${locate(path as string[])}: ${[...path, message].join(": ")}`,
    );
    throw new CallsealError("invalid_policy", problems.join("; "));
  }
  const id = await commit(options, (log) =>
    createPolicy(options.name ?? parse(file).name, rules, STORE_OWNER, log),
  );
  report(options, { id }, `Added the policy ${id}.`);
}

export async function showPolicies(options: Options): Promise<void> {
  table(options, await read(options, listPolicies()), {
    ID: (policy) => policy.id,
    NAME: (policy) => policy.name,
    RULES: (policy) => JSON.stringify(policy.rules),
  });
}

export async function propose(
  agentId: string,
  policyId: string,
  options: OptionsWithUrl & { days: number; quorum: number },
): Promise<void> {
  const proposal = {
    agentId,
    policyId,
    quorum: options.quorum,
    expiresAt: Date.now() + options.days * 24 * 3_600_000,
  };
  const { id, request, superseded } = await commit(options, (log) =>
    proposeDelegation(proposal, STORE_OWNER, log),
  );
  const link = `${options.url}/approve/${request}`;
  report(
    options,
    { id, link, superseded },
    ...superseded.map((earlier) => `The earlier proposal ${earlier} can no longer be signed.`),
    `Proposed ${id}. It holds once it is signed here:`,
    `  ${link}`,
  );
}

export async function showDelegations(options: Options): Promise<void> {
  table(options, await read(options, listDelegations()), {
    ID: (delegation) => delegation.id,
    AGENT: (delegation) => delegation.agent,
    POLICY: (delegation) => delegation.policyName,
    STATE: (delegation) => delegation.state,
    UNTIL: (delegation) => time(delegation.expiresAt),
    NOTE: (delegation) => delegation.endedBecause ?? "",
  });
}

export async function linkToRevoke(id: string, options: OptionsWithUrl): Promise<void> {
  const found = (await read(options, listDelegations())).find((delegation) => delegation.id === id);
  if (found?.state !== "active")
    throw new CallsealError("not_found", "No delegation with this id is in force.");
  const link = `${options.url}/console/#delegations/${id}`;
  report(
    options,
    { id, revoked: false, link },
    "It is NOT revoked yet. An administrator's passkey revokes it here:",
    `  ${link}`,
  );
}

export async function showGrants(options: Options): Promise<void> {
  table(options, await read(options, listGrants()), {
    ID: (grant) => grant.id,
    AGENT: (grant) => grant.document.agent,
    TOOL: (grant) => grant.document.tool,
    STATE: (grant) => grant.status,
    CALLS: (grant) => `${grant.used} of ${grant.document.calls}`,
    UNTIL: (grant) => grant.document.expiresAt,
  });
}

export async function dropGrant(id: string, options: Options): Promise<void> {
  await commit(options, (log) => revokeGrant(id, STORE_OWNER, log));
  report(options, { revoked: id }, `Revoked ${id}.`);
}
