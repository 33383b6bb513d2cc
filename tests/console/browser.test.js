import { expect, test } from "vitest";
import { insertGrant } from "../../dist/internals/service.js";
import { buttonNamed, outcome } from "../pages/operator.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { agentCall, openTeam } from "./team.js";

async function signedIn(role) {
  const team = await openTeam();
  const { page } = await openBrowser();
  page.on("dialog", (dialog) => dialog.accept());
  await page.goto(
    JSON.parse((await team.callseal("people", "invite", "lead", "--role", role, "--json")).stdout).link,
  );
  await buttonNamed(page, "Create passkey").click();
  await page.getByRole("link", { name: "Open the console" }).click();
  await buttonNamed(page, "Sign in").click();
  await outcome(page, "Inbox");
  async function visit(name) {
    await page.getByRole("link", { name, exact: true }).click();
    await outcome(page, name);
  }
  async function submit(label, values) {
    for (const [name, value] of Object.entries(values)) await page.getByLabel(name).fill(value);
    await buttonNamed(page, label).click();
  }
  return { ...team, page, visit, submit };
}

describeInBrowser("the console", () => {
  test("requests arrive live, and an approver answers them under their own name", async () => {
    const { page, service, callseal, visit } = await signedIn("approver");
    expect(await page.locator("nav a").allTextContents()).toEqual(["Inbox", "Your passkeys"]);
    for (const [press, result, runs] of [
      ["Approve", "Approved", 1],
      ["Reject", "Rejected", 0],
    ]) {
      const call = await agentCall(service, "destructive", { to: "<img src=x>" }, press);
      await page.getByRole("listitem").filter({ hasText: "<img src=x>" }).getByRole("link").click();
      await buttonNamed(page, press).first().click();
      await outcome(page, result);
      await call.resume();
      expect(call.runs).toHaveLength(runs);
      await visit("Inbox");
    }
    expect((await callseal("audit", "show", "--thread", "Reject")).stdout).toMatch(/"rejected".*"by":"lead"/);
    await buttonNamed(page, "Sign out").click();
    await page.goto(service.url);
    await outcome(page, "Sign in to the console");
  });

  test("an administrator sets an agent up, delegates, revokes, and finds it in the log", async () => {
    const { page, service, visit, submit } = await signedIn("administrator");
    await visit("People");
    await submit("Invite", { Name: "on-call" });
    expect(await page.locator(".secret code").textContent()).toContain(`${service.url}/enroll/`);
    await visit("API keys");
    await submit("Create API key", { Name: "billing workers" });
    const apiKey = await page.locator(".secret code").textContent();
    await visit("Agents");
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      submit("Create agent", { "Agent id": "billing" }),
    ]);
    const billing = { url: service.url, apiKey, agentId: "billing", agentKey: await download.path() };
    await page.getByText("Key file downloaded").waitFor();
    await visit("Policies");
    await submit("Add policy", { Name: "payments", Rules: '{"allowed":1}' });
    await page.getByRole("alert").getByText("Unrecognized key").waitFor();
    await submit("Add policy", { Rules: '{"tools":{"transfer":{"rules":[{"require":"args.to =="}]}}}' });
    await page.getByRole("alert").getByText("not valid CEL").waitFor();
    const require = `args.to != '${"x".repeat(9000)}' && args.to != 'the last word'`;
    await submit("Add policy", { Rules: JSON.stringify({ tools: { transfer: { rules: [{ require }] } } }) });
    await page.getByRole("listitem").getByText("payments").waitFor();
    await visit("Delegations");
    await submit("Propose", {});
    expect(await page.getByRole("region", { name: "Arguments" }).textContent()).toContain(require);
    await buttonNamed(page, "Approve").click();
    await outcome(page, "Approved");
    expect((await agentCall(billing, "write", { to: "acme" }, "before")).runs).toHaveLength(1);

    await visit("Delegations");
    const delegation = page.getByRole("listitem").filter({ hasText: "billing" });
    await buttonNamed(delegation, "Revoke").click();
    await delegation.getByText("revoked").waitFor();
    expect((await agentCall(billing, "write", { to: "acme" }, "after")).runs).toEqual([]);

    await visit("Audit log");
    await page.getByText("The log verifies").waitFor();
    await submit("Search", { Text: "delegation.revoke" });
    await expect
      .poll(() => page.locator(".record").allTextContents())
      .toEqual([expect.stringContaining("by lead")]);
  });

  test("grants are revoked from the page and by a command", async () => {
    const { page, core, callseal, visit } = await signedIn("administrator");
    const bounds = {
      agent: "a",
      thread: "t",
      calls: 5,
      expiresAt: new Date(Date.now() + 60_000).toISOString(),
    };
    for (const tool of ["edit", "move"])
      await core.journal.commit((log) => insertGrant(tool, { ...bounds, tool }, [], log));
    await callseal("grants", "revoke", "move");
    await visit("Grants");
    await buttonNamed(page, "Revoke").click();
    await expect.poll(() => page.locator(".badge").allTextContents()).toEqual(["revoked", "revoked"]);
    expect((await callseal("grants", "list")).stdout).toMatch(/edit +revoked +1 of 5/);
  });
});
