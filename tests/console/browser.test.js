import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { expect, onTestFinished, test, vi } from "vitest";
import { insertGrant, openCore } from "../../dist/internals/service.js";
import { buttonNamed, outcome } from "../pages/operator.js";
import { CLI, openSeal } from "../support/agents.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { endWithTest } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { joinConsole, joinTeam, loseReply } from "./in-browser.js";
import { agentCall, openTeam } from "./team.js";

async function administrator() {
  const team = await openTeam();
  return { ...team, ...(await joinTeam(team, "lead", "administrator")) };
}

const EMBEDDED_VIEWS = ["Inbox", "Activity", "People", "Groups", "Grants"];
const secretOn = (page) => page.locator(".secret code").textContent();
const listNamed = (page, name) => page.getByRole("list", { name });

describeInBrowser("the console", () => {
  test("each role gets its own views, and an auditor gets nothing to press", async () => {
    const team = await openTeam();
    const approver = await joinTeam(team, "ana", "approver");
    expect(await approver.views()).toEqual(["Inbox", "Your passkeys"]);
    await approver.page.goto(`${team.service.url}/console/#agents`);
    await outcome(approver.page, "No such page");

    const { page, visit, row, views } = await joinTeam(team, "ben", "auditor");
    expect(await views()).not.toContain("Inbox");
    for (const view of ["People", "Agents", "API keys", "Policies", "Delegations"]) {
      await visit(view);
      await row("test").waitFor();
      expect(await page.locator(".view :is(button, form)").count()).toBe(0);
    }
  });

  test("under seal.handler there is nothing about connecting agents", async () => {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const [home, url] = [
      join(scratchFolder(), "home"),
      `http://localhost:${server.address().port}/approvals`,
    ];
    server.on(
      "request",
      getRequestListener(openSeal({}, { home, url }).handler, { overrideGlobalObjects: false }),
    );
    const core = await openCore({ home });
    onTestFinished(() => core.close());
    const link = `${url}/enroll/${await core.people.invite("lead", "administrator")}`;
    expect(await (await joinConsole(link, url)).views()).toEqual(EMBEDDED_VIEWS);
  });

  test("callseal console starts an empty home with its first approver, and says when it has stopped", async () => {
    const home = join(scratchFolder(), "home");
    await (await openCore({ home })).close();
    const child = spawn(process.execPath, [CLI, "console"], { env: { ...process.env, CALLSEAL_HOME: home } });
    endWithTest(child);
    let printed = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (printed += chunk));
    const { page } = await openBrowser();
    await page.goto(await vi.waitUntil(() => /http:\S+\/console\/home/.exec(printed)?.[0], 30_000));
    await page.getByRole("region", { name: "First step" }).getByRole("link").click();
    expect(await page.locator("nav a").allTextContents()).toEqual(EMBEDDED_VIEWS);
    await page.getByLabel("Name").fill("ana");
    await buttonNamed(page, "Invite").click();
    await listNamed(page, "Open invitations").getByText("ana").waitFor();
    child.kill();
    await page.getByText("This may be out of date").waitFor();
  });

  test("invitations are listed and cancelled, and a name that is taken is refused", async () => {
    const { page, service, visit, submit, row } = await administrator();
    await visit("People");
    await submit("Invite", { name: "lead" });
    await page.getByRole("alert").getByText("Not done").waitFor();
    await submit("Invite", { name: "<b>on-call</b>", role: "auditor" });
    const invitation = (await secretOn(page)).replace("/enroll/", "/api/invitations/");
    expect((await fetch(invitation)).status).toBe(200);
    await buttonNamed(row("<b>on-call</b>", listNamed(page, "Open invitations")), "Cancel").click();
    await listNamed(page, "Open invitations").waitFor({ state: "detached" });
    expect((await fetch(invitation)).status).toBe(404);

    await submit("Invite", { name: "ana", role: "approver" });
    const ana = await joinConsole(await secretOn(page), service.url);
    const person = row("ana", listNamed(page, "People"));
    await person.getByText("Change role").click();
    await buttonNamed(person, "Make auditor").click();
    await ana.page.getByRole("link", { name: "Policies", exact: true }).waitFor();
    await ana.visit("Agents");
    await buttonNamed(person, "Remove person").click();
    await ana.page.getByText("Your session has ended").waitFor();
  });

  test("an approver adds a passkey, and replaces one", async () => {
    const team = await openTeam();
    const laptop = await joinTeam(team, "ana", "approver");
    await laptop.visit("Your passkeys");
    await buttonNamed(laptop.page, "Add passkey").click();
    const phone = await joinConsole(await secretOn(laptop.page), team.service.url);
    await phone.visit("Your passkeys");
    await buttonNamed(phone.page, "Replace").first().click();
    await phone.page.getByText("To replace a passkey").waitFor();
    await joinConsole(await secretOn(phone.page), team.service.url);
    await laptop.page.getByText("Your session has ended").waitFor();
    expect(await phone.page.locator(".passkey").count()).toBe(2);
  });

  test("groups gain and lose members", async () => {
    const { page, callseal, visit, submit, row } = await administrator();
    await visit("Groups");
    await submit("Add to group", { group: "two words", person: "lead" });
    await page.getByRole("alert").getByText("A group's name is").waitFor();
    await submit("Add to group", { group: "managers" });
    await row("group:managers").getByText("1 member who can sign").waitFor();
    expect((await callseal("groups", "list")).stdout).toMatch(/managers +lead/);
    await buttonNamed(page, "Remove from group").click();
    await page.getByText("There is no group yet").waitFor();
  });

  test("a new API key works until it is revoked, and so does a delegation", async () => {
    const { page, service, visit, submit, row } = await administrator();
    const runs = async (settings, id) => (await agentCall(settings, "write", {}, id)).runs.length;
    await visit("API keys");
    await submit("Create API key", { name: "workers" });
    const workers = { ...service, apiKey: await secretOn(page) };
    expect(await runs(workers, "first")).toBe(1);
    await buttonNamed(row("workers"), "Revoke").click();
    await row("workers").getByText("revoked", { exact: true }).waitFor();
    expect([await runs(workers, "second"), await runs(service, "third")]).toEqual([0, 1]);
    await visit("Delegations");
    await buttonNamed(row("test-agent"), "Revoke").click();
    await row("test-agent").getByText("revoked", { exact: true }).waitFor();
    expect(await runs(service, "fourth")).toBe(0);
    await visit("Inbox");
    await page.getByText("No agent has a delegation in force").waitFor();
  });

  test("a replaced key is offered even if the reply is lost, and older proposals show as dead", async () => {
    const { page, service, visit, submit, row } = await administrator();
    await visit("Agents");
    await loseReply(page, "agents/rekey");
    await buttonNamed(page, "Replace key").click();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      buttonNamed(page, "Download").click(),
    ]);
    for (const days of ["90", "1"]) {
      await visit("Delegations");
      await submit("Propose and review", { days });
      await buttonNamed(page, "Approve").waitFor();
    }
    await Promise.all([page.waitForResponse("**/approve"), buttonNamed(page, "Approve").click()]);
    await visit("Delegations");
    await expect
      .poll(() => page.locator(".row .badge").allTextContents())
      .toEqual(["active", "superseded", "cancelled"]);
    expect(await row("superseded").locator("a, button").count()).toBe(0);
    const rekeyed = { ...service, agentKey: await download.path() };
    expect((await agentCall(rekeyed, "write", {})).runs).toHaveLength(1);
  });

  test("grants show live why they have ended", async () => {
    const { page, core, callseal, visit, row } = await administrator();
    const signer = await core.people.passkeys().then((all) => all.find(({ person }) => person !== "lead"));
    const approvals = [{ person: signer.person, assertion: { id: signer.id } }];
    const expiresAt = new Date(Date.now() + 600_000).toISOString();
    for (const [tool, calls] of Object.entries({ patch: 5, rename: 5, copy: 1, append: 5 })) {
      const document = { agent: "a", thread: "t", tool, calls, expiresAt, quorum: 1 };
      await core.journal.commit((log) => insertGrant(tool, document, approvals, log));
    }
    await visit("Grants");
    await row("copy").getByText("All of its calls are used").waitFor();
    await buttonNamed(row("patch"), "Revoke").click();
    await callseal("grants", "revoke", "rename");
    for (const tool of ["patch", "rename"]) await row(tool).getByText("It was revoked").waitFor();
    expect((await callseal("people", "remove", signer.person)).stderr).toBe("");
    await row("append").getByText("Someone who signed it").waitFor();
    expect(await buttonNamed(page, "Revoke").count()).toBe(0);
  });

  test.each([
    ["is dropped", undefined],
    ["answers the browser's own second try", (route) => route.continue()],
    ["is a proxy's 504", (route) => route.fulfill({ status: 504, body: "Gateway Timeout" })],
  ])("a change whose reply %s is not called a failure", async (_how, lose) => {
    const { page, visit, row } = await administrator();
    await visit("API keys");
    await loseReply(page, "api-keys/create", lose);
    await page.getByLabel("Name").fill("workers");
    await buttonNamed(page, "Create API key").click();
    await page.getByText("Cannot tell whether this was done").waitFor();
    expect([await row("workers").count(), await page.getByText("Not done").count()]).toEqual([1, 0]);
  });

  test("a screen says when the service has stopped answering, and recovers", async () => {
    const { page, visit, submit, row } = await administrator();
    await visit("API keys");
    await row("test").waitFor();
    await page.route("**/api/**", (route) => route.abort());
    await page.getByText("This may be out of date").waitFor();
    // With no nonce the change is never sent, so its fate is known.
    await submit("Create API key", { name: "workers" });
    await page.getByText("Not done").waitFor();
    await page.unrouteAll();
    await page.getByText("This may be out of date").waitFor({ state: "detached" });

    await buttonNamed(page, "Sign out").click();
    await buttonNamed(page, "Sign in").click();
    await outcome(page, "API keys");
  });
});

test("seal.handler shows a person a page when its store cannot be opened, and gives a script JSON", async () => {
  const [home, url] = [join(scratchFolder(), "a-file"), "http://localhost:1/approvals"];
  writeFileSync(home, "");
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  const { handler } = openSeal({}, { home, url });
  const fetchAs = (accept) => handler(new Request(`${url}/console/home`, { headers: { accept } }));
  const [visit, script] = [await fetchAs("text/html"), await fetchAs("*/*")];
  expect([visit.status, script.status]).toEqual([503, 503]);
  expect(await script.json()).toMatchObject({ code: "store_unavailable" });
  const page = await visit.text();
  expect(page).toContain("<h1>This page could not load</h1>");
  expect(page).not.toContain(home);
});
