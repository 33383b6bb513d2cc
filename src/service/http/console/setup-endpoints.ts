// What setting up needs: how agents connect, a check of rules as they are typed, and groups of approvers.
import { z } from "zod";
import { addMember, listMemberships, removeMember } from "../../team/groups.js";
import { servicePolicySchema } from "../../team/service-policy.js";
import { jsonBody } from "../json-body.js";
import { change, type Endpoint, guarded, listing } from "./endpoint.js";
import { nameField } from "./member-endpoints.js";

const access = "administrator";
const MAX_PROBLEMS = 20;
const checkBody = z.strictObject({ rules: z.unknown() });
const membership = z.strictObject({ group: z.string().max(200), person: nameField });

function problemsIn(rules: unknown): string[] {
  const { data, error } = servicePolicySchema.safeParse(rules);
  if (error)
    return error.issues
      .slice(0, MAX_PROBLEMS)
      .map(({ path, message }) => `${path.join(".") || "The rules"}: ${message}`);
  const hasEnded = data.expiresAt !== undefined && Date.parse(data.expiresAt) <= Date.now();
  return hasEnded ? ["expiresAt: This time has passed, so every call would be refused."] : [];
}

export const SETUP_ENDPOINTS: Endpoint[] = [
  guarded(
    { path: "connection", summary: "The address that agents use, and the key that signs receipts", access },
    async ({ url, core }) => ({ url, publicKey: core.signer.publicKey }),
  ),
  guarded(
    {
      path: "policies/check",
      summary: "What is wrong with a policy's rules. Stores nothing",
      access,
      body: checkBody,
    },
    async (_site, _member, context) => ({ problems: problemsIn((await jsonBody(context, checkBody)).rules) }),
  ),
  listing(
    { path: "groups", summary: "Who is in which group of approvers", access: "reader" },
    listMemberships,
  ),
  change(
    { path: "groups/add", summary: "Add a person to a group", access, fields: membership, signed: true },
    (fields, member, log) => addMember(fields, member.name, log),
  ),
  change(
    {
      path: "groups/remove",
      summary: "Take a person out of a group",
      access,
      fields: membership,
      signed: true,
    },
    (fields, member, log) => removeMember(fields, member.name, log),
  ),
];
