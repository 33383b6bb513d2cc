import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { agentCall, openTeam } from "./team.js";

test("commands set an agent up, and only a passkey delegates to it", async () => {
  const { service, core, callseal, signIn } = await openTeam();
  const json = async (...args) => JSON.parse((await callseal(...args, "--json")).stdout);
  const folder = scratchFolder();
  const [agentKey, rules] = [join(folder, "key.json"), join(folder, "payments.yaml")];
  writeFileSync(rules, "\uFEFFallowedActions:\r\n  - transfer\r\n");
  const [apiKey, policy] = await Promise.all([
    json("api-keys", "create", "ci"),
    json("policies", "add", rules),
    json("agents", "create", "billing", "--out", agentKey),
  ]);
  expect(statSync(agentKey).mode & 0o777).toBe(0o600);
  const { id, link } = await json("delegations", "propose", "billing", policy.id);
  const billing = { url: service.url, apiKey: apiKey.key, agentId: "billing", agentKey };
  const runs = async (thread) => (await agentCall(billing, "write", { to: "acme" }, thread)).runs.length;
  expect(await runs("proposed")).toBe(0);

  const { passkey } = await signIn("lead", "administrator");
  const request = await core.requests.view(link.split("/").at(-1));
  await core.requests.approve(request.id, passkey.sign(request.challenge, service.url), service.url);
  expect((await json("delegations", "revoke", id)).link).toBe(`${service.url}/console/#delegations/${id}`);
  expect(await runs("signed")).toBe(1);
  expect((await callseal("delegations", "list")).stdout).toMatch(/billing +payments +active/);
  await callseal("api-keys", "revoke", apiKey.id);
  expect(await runs("revoked")).toBe(0);
});

test("a refused command names the cause and loses no key file", async () => {
  const { service, callseal } = await openTeam();
  const [fresh, rules] = ["key.json", "rules.yaml"].map((name) => join(scratchFolder(), name));
  writeFileSync(rules, "allowedActions: []\nmaxAmountPerAction: lots\n");
  const key = readFileSync(service.agentKey, "utf8");
  const refusals = [
    [["agents", "create", "other", "--out", service.agentKey], "already exists"],
    [["agents", "create", service.agentId, "--out", fresh], "exists already"],
    [["policies", "add", rules], "rules.yaml:2: maxAmountPerAction"],
    [["people", "remove", "test administrator"], "last administrator"],
  ];
  for (const [args, words] of refusals) {
    expect(await callseal(...args)).toEqual({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining(words),
    });
  }
  expect([readFileSync(service.agentKey, "utf8"), existsSync(fresh)]).toEqual([key, false]);
});
