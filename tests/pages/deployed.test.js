// The pages as a team runs them: `callseal serve` behind a TLS proxy, alone and as replicas.
import { join } from "node:path";
import { expect, test } from "vitest";
import { audit, replica, service } from "../ops/support.js";
import { ask, CLI, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { describeOnPostgres } from "../support/postgres.js";
import { scratchFolder } from "../support/scratch.js";
import { startTlsProxy } from "../support/tls-proxy.js";
import { runNode } from "../support/workers.js";
import { buttonNamed, open, outcome } from "./operator.js";

async function deploy(store, { replicas: count = 1, path = "" } = {}) {
  const credentials = await service(store);
  const proxy = await startTlsProxy();
  const url = proxy.url + path;
  const replicas = await Promise.all(Array.from({ length: count }, () => replica({ ...store, url })));
  proxy.upstreams = replicas.map((each) => each.url);

  /** Someone newly enrolled, in a browser of their own that reaches one replica only. */
  async function person(name, upstream = 0) {
    const flags = Object.entries({ ...store, url }).flatMap(([flag, value]) => [`--${flag}`, value]);
    const invited = await runNode(CLI, "people", "invite", name, "--json", ...flags);
    const extraHTTPHeaders = { "x-upstream": String(upstream) };
    const { page } = await openBrowser({ ignoreHTTPSErrors: true, extraHTTPHeaders });
    await page.goto(JSON.parse(invited.stdout).link);
    await buttonNamed(page, "Create passkey").click();
    await outcome(page, "Passkey enrolled");
    return page;
  }

  async function pausedCall(id, quorum = 1) {
    const policy = { tools: { transfer: { risk: "destructive", quorum } } };
    const seal = openSeal(policy, { service: { ...credentials, url } });
    const tool = spyTool("transfer");
    const agent = WAYS_IN.middleware({
      seal,
      tools: [tool],
      turns: [{ name: "transfer", args: { to: id } }],
    });
    await agent.invoke(ask(), thread(id));
    const [request] = await seal.pending({ thread: id });
    return { url: request.url, runs: tool.runs, resume: () => agent.invoke(resume(), thread(id)) };
  }
  return { url, proxy, replicas, person, pausedCall };
}

async function signIn(page, url) {
  await page.goto(`${url}/console`);
  await buttonNamed(page, "Sign in").click();
  await buttonNamed(page, "Sign out").waitFor();
}

const newHome = () => ({ home: join(scratchFolder(), "home") });

describeInBrowser("the pages behind a TLS proxy", () => {
  test.each(["", "/approvals"])(
    "a person enrols, signs in and approves, under the path '%s'",
    async (path) => {
      const { url, person, pausedCall } = await deploy(newHome(), { path });
      const ann = await person("ann");
      await signIn(ann, url);
      expect(await ann.context().cookies()).toMatchObject([{ secure: true, httpOnly: true }]);
      const call = await pausedCall("acme");
      expect(call.url.startsWith(`${url}/approve/`)).toBe(true);
      await ann.getByRole("link", { name: "Review" }).click();
      await buttonNamed(ann, "Approve").click();
      await outcome(ann, "Approved");
      await call.resume();
      await outcome(ann, "Ran");
      expect(call.runs).toHaveLength(1);
    },
  );

  test("a link alone cannot reject, and the log names whoever does", async () => {
    const store = newHome();
    const { person, pausedCall } = await deploy(store);
    const ann = await person("ann");
    const call = await pausedCall("acme");
    const { page: stranger } = await openBrowser({ ignoreHTTPSErrors: true });
    await open(stranger, call.url);
    await buttonNamed(stranger, "Reject").click();
    await stranger.getByText("Not rejected").waitFor();
    await open(ann, call.url);
    await buttonNamed(ann, "Reject").click();
    await Promise.all([ann, stranger].map((page) => outcome(page, "Rejected")));
    expect((await audit("show", store)).stdout).toMatch(/rejected.*\bann\b/i);
  });

  test("the proxy's own error, in place of a reply, is not taken for a refusal", async () => {
    const { proxy, person, pausedCall } = await deploy(newHome());
    const ann = await person("ann");
    const call = await pausedCall("acme");
    await open(ann, call.url);
    await buttonNamed(ann, "Approve").waitFor();
    let hasAnswered = false;
    proxy.losesReply = ({ method }) => (hasAnswered ||= method === "POST");
    await buttonNamed(ann, "Approve").click();
    await outcome(ann, "Cannot tell");
    expect(await ann.getByText("Not approved").count()).toBe(0);
    proxy.losesReply = () => false;
    await call.resume();
    await outcome(ann, "Ran");
    expect(await ann.getByText(/Not approved|did not count|not arrived/).count()).toBe(0);
  });

  describeOnPostgres("with two people on two replicas", (newStore) => {
    async function twoPeople() {
      const store = await newStore();
      const site = await deploy(store, { replicas: 2 });
      return { ...site, store, people: [await site.person("ann", 0), await site.person("bob", 1)] };
    }

    test("each sees the other's signature, and both see that the call ran once", async () => {
      const { store, people, pausedCall } = await twoPeople();
      const [ann, bob] = people;
      const call = await pausedCall("acme", 2);
      await Promise.all(people.map((page) => open(page, call.url)));
      await buttonNamed(ann, "Approve").click();
      await bob.locator(".facts").getByText("ann", { exact: true }).waitFor();
      await buttonNamed(bob, "Approve").click();
      await outcome(ann, "Approved");
      await call.resume();
      await Promise.all(people.map((page) => outcome(page, "Ran")));
      expect(call.runs).toHaveLength(1);
      expect(await audit("verify", store)).toMatchObject({ stdout: expect.stringContaining("Receipts: 1.") });
    });

    test("a rejection on one replica overrules an approval on the other, and both pages say so", async () => {
      const { people, pausedCall } = await twoPeople();
      const [ann, bob] = people;
      const call = await pausedCall("acme", 2);
      await Promise.all(people.map((page) => open(page, call.url)));
      await buttonNamed(ann, "Approve").click();
      await ann.getByText("You have signed").waitFor();
      await buttonNamed(bob, "Reject").click();
      await Promise.all(people.map((page) => outcome(page, "Rejected")));
      await ann.getByText("Your approval did not count").waitFor();
      await call.resume();
      expect(call.runs).toEqual([]);
    });

    test("when a replica dies, its page says that it cannot tell, and carries on at the other", async () => {
      const { url, proxy, replicas, people, pausedCall } = await twoPeople();
      const [ann, bob] = people;
      await signIn(bob, url);
      const call = await pausedCall("acme");
      await Promise.all(people.map((page) => open(page, call.url)));
      await buttonNamed(bob, "Approve").waitFor();
      await replicas[1].stop("SIGKILL");
      await outcome(bob, "Cannot tell");
      await buttonNamed(ann, "Approve").click();
      await outcome(ann, "Approved");
      await call.resume();
      proxy.upstreams[1] = replicas[0].url;
      await outcome(bob, "Ran");
      await bob.goto(`${url}/console`);
      await buttonNamed(bob, "Sign out").waitFor();
      expect(call.runs).toHaveLength(1);
    });
  });
});
