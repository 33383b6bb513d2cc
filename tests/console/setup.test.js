import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { getRequestListener } from "@hono/node-server";
import { createService } from "callseal/service";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { buttonNamed } from "../pages/operator.js";
import { describeInBrowser } from "../support/browser.js";
import { scratchFolder } from "../support/scratch.js";
import { joinConsole, joinTeam, loseReply } from "./in-browser.js";
import { agentCall, openTeam } from "./team.js";

afterEach(() => vi.unstubAllEnvs());

const CAPPED = '{"maxAmountPerAction": 500, "allowedActions": ["transfer"]}';

async function emptyConsole() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://localhost:${server.address().port}/approvals`;
  const service = createService({ url, home: join(scratchFolder(), "home") });
  onTestFinished(() => service.close().then(() => server.close().closeAllConnections()));
  server.on("request", getRequestListener(service.fetch, { overrideGlobalObjects: false }));
  return joinConsole(await service.firstAdministratorLink(), `${url}/console/`);
}

/** Puts what the page shows in the environment, as a `.env` file would. */
async function useVariables(page) {
  const variables = parseEnv(await page.locator(".secret code").textContent());
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  return variables;
}

async function transfers(amount, service) {
  return (await agentCall(service, "write", { amount }, crypto.randomUUID())).runs.length;
}

const changesOn = (page) => page.getByRole("region", { name: "Changes to the rules" }).locator("ins, del");

describeInBrowser("setting up", () => {
  test("an empty console leads to variables that a seal works with, under the rules that were signed", async () => {
    const { page, submit, visit } = await emptyConsole();
    const sent = [];
    page.on("request", (request) => sent.push(request.postData()));
    await page.getByRole("region", { name: "First step" }).getByRole("link").click();
    await submit("Create and review", { agent: "billing", rules: CAPPED });
    await page.getByText("Its calls are refused until").waitFor();
    const { CALLSEAL_AGENT_KEY } = await useVariables(page);
    expect(await transfers(5)).toBe(0);
    await buttonNamed(page, "Approve").click();
    await page.getByText("The agent is ready").waitFor();
    expect([await transfers(500), await transfers(501)]).toEqual([1, 0]);
    expect(sent.join()).not.toContain(CALLSEAL_AGENT_KEY);

    const [download] = await Promise.all([
      page.waitForEvent("download"),
      buttonNamed(page, "Download").click(),
    ]);
    expect(await transfers(5, { agentKey: await download.path() })).toBe(1);
    await visit("Inbox");
    await page.waitForResponse("**/console/agents");
    expect(await page.getByRole("region", { name: "First step" }).count()).toBe(0);
  });

  test("a second try finishes what lost replies interrupted, and makes nothing twice", async () => {
    const { page, submit, visit, row } = await emptyConsole();
    await visit("Connect an agent");
    await submit("Create and review", { agent: "billing", rules: '{"allowed": 1}' });
    await page.getByRole("alert").getByText("Unrecognized key").waitFor();
    for (const path of ["agents/create", "policies/create", "delegations/propose"]) {
      await loseReply(page, path);
      await Promise.all([page.waitForEvent("requestfailed"), submit("Create and review", { rules: CAPPED })]);
      await page.getByText("Cannot tell whether").waitFor();
    }
    await submit("Create and review");
    await buttonNamed(page, "Approve").click();
    await page.getByText("The agent is ready").waitFor();
    await useVariables(page);
    expect(await transfers(5)).toBe(1);
    for (const view of ["Agents", "API keys", "Policies"]) {
      await visit(view);
      await expect.poll(() => row("billing").count()).toBe(1);
    }
  });

  test("two administrators sign for an existing agent, whose old key stops working", async () => {
    const team = await openTeam();
    const [first, second] = [
      await joinTeam(team, "ana", "administrator"),
      await joinTeam(team, "ben", "administrator"),
    ];
    await first.visit("Connect an agent");
    await first.submit("Create and review", {
      agent: "test-agent",
      apiKey: "own",
      policy: "test",
      quorum: "2",
    });
    await buttonNamed(first.page, "Approve").click();
    expect(await useVariables(first.page)).not.toHaveProperty("CALLSEAL_API_KEY");
    vi.stubEnv("CALLSEAL_API_KEY", team.service.apiKey);
    expect(await transfers(5)).toBe(0);
    await first.visit("Inbox");
    await first.visit("Connect an agent");
    await second.visit("Delegations");
    await second.page.getByRole("link", { name: "Review" }).click();
    await buttonNamed(second.page, "Approve").click();
    await first.page.getByText("The agent is ready").waitFor();
    expect([await transfers(5), await transfers(5, team.service)]).toEqual([1, 0]);
  });

  test("a policy is edited from a copy, checked as typed, and signed as a diff", async () => {
    const team = await openTeam();
    const { page, visit, submit, row } = await joinTeam(team, "ana", "administrator");
    const rules = page.getByLabel("Rules, as JSON");
    async function signCopy(name, changes) {
      await expect.poll(() => changesOn(page).allTextContents()).toEqual(changes);
      expect(await page.getByLabel("Name").inputValue()).toBe(name);
      await submit("Save policy");
      await submit("Propose and review");
      await buttonNamed(page, "Approve").waitFor();
      expect(await changesOn(page).allTextContents()).toEqual(changes);
      await Promise.all([page.waitForResponse("**/approve"), buttonNamed(page, "Approve").click()]);
    }
    async function editCopy() {
      await visit("Policies");
      await row("in force").getByRole("link", { name: "Edit a copy" }).click();
    }
    await editCopy();
    for (const [text, verdict] of [
      ['{"tools":', "This is not JSON"],
      ["null", "expected object"],
      ['{"allowed":1}', "Unrecognized key"],
      ['{"tools":{"transfer":{"rules":[{"require":"args.to =="}]}}}', "not valid CEL"],
      ['{"expiresAt":"2020-01-01T00:00:00Z"}', "This time has passed"],
      ["{}", "allow everything"],
      [CAPPED, "These rules are valid"],
    ]) {
      await rules.fill(text);
      await page.getByRole("status").getByText(verdict).waitFor();
    }
    await signCopy("test v2", ['+ allowedActions[]: "transfer"', "+ maxAmountPerAction: 500"]);
    expect(await transfers(600, team.service)).toBe(0);

    await editCopy();
    const copied = await rules.inputValue();
    await rules.fill('{"maxAmountPerAction": 500}');
    await page.getByText("The new rules leave out allowedActions.").waitFor();
    await rules.fill(copied.replace("500", "900"));
    await signCopy("test v3", ["− maxAmountPerAction: 500", "+ maxAmountPerAction: 900"]);
    expect(await transfers(600, team.service)).toBe(1);
  });

  test("a signer sees a long rule whole", async () => {
    const { page, visit, submit } = await emptyConsole();
    const require = `args.to != '${"x".repeat(9000)}' && args.to != 'the last word'`;
    await visit("Connect an agent");
    await submit("Create and review", {
      agent: "a",
      rules: JSON.stringify({ tools: { pay: { rules: [{ require }] } } }),
    });
    expect(await page.getByRole("region", { name: "Arguments" }).textContent()).toContain(require);
  });
});
