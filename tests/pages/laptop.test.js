// A script on a laptop, its terminal, and the commands that serve its pages once it has ended.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { createSeal } from "callseal";
import { expect, onTestFinished, test } from "vitest";
import { ask, auditLog, CLI, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { describeOnPostgres } from "../support/postgres.js";
import { scratchFolder } from "../support/scratch.js";
import { openService } from "../support/service.js";
import { buttonNamed, enroll, open, outcome } from "./operator.js";
import { pausedCall } from "./paused-call.js";

const SCRIPT = fileURLToPath(new URL("./script.js", import.meta.url));
const RULE = { risk: "write", approval: "passkey", grant: { calls: 5, minutes: 30 } };
const LINKS = /http:\/\/localhost\S+(?=\s)/g;
const deploy = (to) => ({ name: "deploy", args: { to } });

function start(home, ...args) {
  const child = spawn(process.execPath, args, { env: { ...process.env, CALLSEAL_HOME: home } });
  const closed = once(child, "close");
  onTestFinished(() => child.kill() && closed);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  return {
    ended: closed.then(([status]) => ({ status, output })),
    stop: () => child.kill("SIGINT"),
    async printed(pattern) {
      await expect.poll(() => output, { timeout: 60_000 }).toMatch(pattern);
      return { output, links: output.match(LINKS) };
    },
  };
}

const startScript = (home, turns, more) =>
  start(home, SCRIPT, JSON.stringify({ turns, rule: RULE, ...more }));

async function openScriptsPage(turns, more) {
  const { page } = await openBrowser();
  const home = scratchFolder();
  await enroll(page, home);
  const script = startScript(home, turns, more);
  const [link] = (await script.printed(/needs your passkey/)).links;
  await open(page, link);
  return { page, home, script, link };
}

test("a turn prints one link, a line for each call, and how to enrol", async () => {
  const home = scratchFolder();
  const script = startScript(home, [["a", "b", "c\u202E"].map(deploy)]);
  const { output, links } = await script.printed(/(needs your passkey.*){3}/s);
  expect(links).toHaveLength(1);
  for (const to of ["a", "b", "c<U+202E>"]) expect(output).toContain(`\n  deploy {"to":"${to}"} needs`);
  expect(output.match(/npx callseal enroll.*/g)).toEqual([`npx callseal enroll --home ${home}`]);
  const served = await start(home, CLI, "approve").printed(/(deploy.*){3}http:\S+\s/s);
  expect(served.links).toHaveLength(1);
});

describeOnPostgres("callseal console and approve", (newStore) => {
  test("the owner rejects a call, and approve then tells its outcome", async () => {
    const store = await newStore();
    const seal = createSeal({ ...store, policy: { tools: { deploy: RULE } }, onApproval: () => {} });
    onTestFinished(() => seal.close());
    await WAYS_IN.middleware({ seal, tools: [spyTool("deploy")], turns: [deploy("a")] }).invoke(
      ask(),
      thread(),
    );
    const [{ id }] = await seal.pending();
    const command = (...args) =>
      start(scratchFolder(), CLI, ...args, "--database", store.database, "--key", store.key);
    const link = new URL((await command("console").printed("Ctrl+C")).links[0]);
    const rejection = { method: "POST", headers: { origin: link.origin }, body: "{}" };
    expect((await fetch(new URL(`../api/requests/${id}/reject`, link), rejection)).status).toBe(200);
    await command("approve").printed(/rejected: .*\(store owner\)/);
    expect(await command("approve", "--waiting").ended).toEqual({
      status: 0,
      output: "No request is waiting.\n",
    });
  });
});

describeInBrowser("on a laptop", () => {
  test.each([
    ["runs out of work", false],
    ["closes its seal", true],
  ])("every open page has the outcome when a script %s", async (_how, closes) => {
    const { page, script, link } = await openScriptsPage([deploy("a")], { closes });
    const watcher = (await openBrowser()).page;
    await open(watcher, link);
    await buttonNamed(page, "Approve").click();
    const { status, output } = await script.ended;
    expect(status).toBe(0);
    expect(output).not.toContain("enroll");
    for (const each of [page, watcher]) await outcome(each, "Ran");
  });

  test("a grant covers the next call, and is revoked at its old address after the script has ended", async () => {
    const { page, home, script, link } = await openScriptsPage([deploy("a"), deploy("b")]);
    await page.getByText("Allow more calls like this").click();
    await page.getByText("Nobody checks this tool's results").waitFor();
    await buttonNamed(page, /grant/i).click();
    expect((await script.ended).output).toContain('[{"to":"a"},{"to":"b"}]');

    const command = start(home, CLI, "approve");
    const { output, links } = await command.printed("Ctrl+C");
    expect(output).toMatch(/deploy \{"to":"a"\}.*\n {2}ran: .*2 of 5 calls taken/s);
    expect(links).toEqual([link, link]);
    await page.reload();
    await buttonNamed(page, "Revoke grant").click();
    await page.getByText("Revoked", { exact: true }).first().waitFor();
    command.stop();
    expect((await command.ended).status).toBe(0);
    await startScript(home, [deploy("c"), deploy("d")]).printed(/"c".* needs your passkey/);
    expect((await start(home, CLI, "grants", "list").ended).output).toContain("revoked");
  });

  test("callseal console works with no passkey, and only at its own link", async () => {
    const { page } = await openBrowser();
    const home = scratchFolder();
    const script = startScript(home, [deploy("a")]);
    await script.printed(/needs your passkey/);
    const [link] = (await start(home, CLI, "console").printed("Ctrl+C")).links;
    const { origin, pathname } = new URL(link);
    const base = link.replace("/console/home", "");
    const post = (url, body, from = origin) =>
      fetch(url, { method: "POST", headers: { origin: from }, body: JSON.stringify(body) });

    await page.goto(link);
    await page.getByText("deploy").filter({ visible: true }).first().waitFor();
    expect(await buttonNamed(page, "Sign out").count()).toBe(0);
    expect(await page.context().cookies()).toEqual([]);
    const ann = { name: "ann", role: "approver" };
    const [{ id }] = (await (await fetch(`${base}/api/console/inbox`)).json()).rows;
    const refused = [
      await fetch(`${origin}/api/console/inbox`),
      await fetch(`${origin}/owner/guess/api/console/inbox`),
      await post(`${origin}/api/requests/${id}/reject`, {}),
      await post(`${base}/api/console/people/invite`, ann, "http://localhost:1"),
    ];
    expect(refused.map(({ status }) => status)).toEqual([404, 403, 401, 403]);

    const invitation = (await (await post(`${base}/api/console/people/invite`, ann)).json()).link;
    expect(invitation).not.toContain(pathname.split("/")[2]);
    await page.goto(invitation);
    await buttonNamed(page, "Create passkey").click();
    await outcome(page, "Passkey enrolled");
    await page.goto(`${link}#inbox/${id}`);
    await buttonNamed(page, "Approve").click();
    expect((await script.ended).output).toContain('[{"to":"a"}]');
    await page.goto(`${link}#activity`);
    await page.getByText("Ran", { exact: true }).filter({ visible: true }).first().waitFor();
    const log = await auditLog(openSeal({}, { home }));
    expect(log.find(({ action }) => action === "person.invite").by).toBe("(store owner)");
  });

  test("a page says that it is loading until its script arrives", async () => {
    const { page } = await openBrowser();
    await page.route("**/*.page.js", (route) => route.abort());
    await page.goto((await pausedCall({})).url);
    expect(await page.getByRole("status").textContent()).toBe("Loading…");
  });

  test("a wrong address is a page for a person, and JSON for a program", async () => {
    const { page } = await openBrowser();
    for (const url of [(await pausedCall({})).url, (await openService()).url]) {
      const wrong = new URL("/aprove/a/b", url).href;
      expect((await page.goto(wrong)).status()).toBe(404);
      expect(await page.getByRole("heading").textContent()).toBe("Page not found");
      expect(await (await fetch(wrong)).json()).toMatchObject({ code: "not_found" });
    }
    const seal = openSeal({}, { url: "http://localhost:3000/approvals" });
    const visit = new Request("http://localhost:3000/approvals/nope", { headers: { accept: "text/html" } });
    expect(await (await seal.handler(visit)).text()).toContain("<h1>Page not found</h1>");
  });
});
