import { expect, test } from "vitest";
import { as, REFUND, refund, shop } from "../approvals/refunds.js";
import { runSql } from "../gate/bank.js";
import { ask } from "../support/agents.js";
import { describeInBrowser } from "../support/browser.js";
import { alterReplies, approve, buttonNamed, open, outcome } from "./operator.js";
import { approverAt, cardText, sees } from "./people.js";

const policy = { ...REFUND, summary: "Refund {amount} on order {order}" };
const turnOf = async ({ url }) => (await fetch(`${url.replace("/approve/", "/api/requests/")}/turn`)).json();
const idsOf = (requests) => requests.map(({ id }) => id).sort();

test("a link lists its own turn, and no other turn's, thread's or user's requests", async () => {
  const { seal, agent } = await shop([refund(600), refund(700, "B2"), refund(800, "C3")]);
  const turn = await seal.pending();
  await agent.invoke(ask(), { ...as("ada"), configurable: { thread_id: "other" } });
  const [moved, reassigned, own] = turn;
  for (const request of turn) expect(idsOf(await turnOf(request))).toEqual(idsOf(turn));

  runSql(seal.home, `update requests set paused_at = paused_at || '0' where id = '${moved.id}'`);
  runSql(
    seal.home,
    `update requests set intent = json_set(intent, '$.user', 'eve') where id = '${reassigned.id}'`,
  );
  for (const request of [moved, reassigned, own]) expect(idsOf(await turnOf(request))).toEqual([request.id]);

  runSql(seal.home, "update requests set paused_at = null");
  expect(idsOf(await turnOf(own))).toEqual([own.id]);
});

describeInBrowser("the approval page", () => {
  test("one link answers a whole turn, and nothing typed carries over", async () => {
    const { seal, request, wake, amounts } = await shop([refund(600), refund(700, "B2"), refund(800, "C3")], {
      policy,
    });
    const page = await approverAt(request.url, seal.home, "ann");
    await page.getByRole("link", { name: "order B2" }).click();
    await page.getByRole("heading", { name: "order B2" }).waitFor();
    expect(await cardText(page)).toMatch(/^Refund 700 on order B2 For ada /);
    await page.getByLabel("amount").fill("1");
    await page.getByRole("link", { name: "order A1" }).click();
    await page.getByRole("heading", { name: "order A1" }).waitFor();
    expect(await page.getByLabel("amount").inputValue()).toBe("600");
    await approve(page);
    await buttonNamed(page, "Next request (2 waiting)").click();
    await buttonNamed(page, "Reject").click();
    await outcome(page, "Rejected");
    await buttonNamed(page, "Next request (1 waiting)").click();
    await approve(page);
    await wake();
    expect(amounts()).toHaveLength(2);
    await page.reload();
    await outcome(page, "Ran");
    expect((await page.locator(".turn .badge").allTextContents()).sort()).toEqual(["Ran", "Ran", "Rejected"]);
  });

  test("whoever edits a call learns what became of the edited one", async () => {
    const { seal, request, wake } = await shop([refund(900)]);
    const page = await approverAt(request.url, seal.home, "ann");
    await page.getByLabel("amount").fill("650");
    await buttonNamed(page, "Approve edited").click();
    await outcome(page, "Edited");
    await page.route("**/api/**", (route) => route.abort());
    await outcome(page, "Cannot tell");
    await wake();
    await page.unroute("**/api/**");
    await sees(page, "The edited one: Ran. It ran after ann signed it.");
  });

  test("what is typed survives news and an outage, and the page is never blank", async () => {
    const { seal, request } = await shop([refund(900)]);
    const page = await approverAt(request.url, seal.home, "ann");
    await page.getByLabel("amount").fill("650");
    await page.getByLabel("tell the agent why").fill("Too much.");
    await page.route("**/api/**", (route) => route.abort());
    await outcome(page, "Cannot tell");
    await page.unroute("**/api/**");
    await page.getByRole("timer").waitFor();
    expect(await page.getByLabel("amount").inputValue()).toBe("650");
    expect(await page.getByLabel("tell the agent why").inputValue()).toBe("Too much.");
    await page.route("**/api/**", () => {});
    await page.reload();
    await sees(page, "Loading…");
  });

  test("a person signs where more passkeys may sign than a browser takes in a list", async () => {
    const { seal, request } = await shop([refund(900)]);
    const page = await approverAt(request.url, seal.home, "ann");
    await alterReplies(page, "requests", ({ credentialIds }) => {
      credentialIds.push(...Array.from({ length: 100 }, (_, index) => `key${1000 + index}A`));
    });
    await open(page, request.url);
    await approve(page);
    expect(await seal.pending()).toEqual([]);
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });

  test("a password manager's credential works, in a browser without WebAuthn's JSON methods", async () => {
    const { seal, request, wake, amounts } = await shop([refund(900)]);
    const page = await approverAt(request.url, seal.home, "ann", (blank) =>
      blank.addInitScript(() => {
        delete PublicKeyCredential.parseCreationOptionsFromJSON;
        delete PublicKeyCredential.parseRequestOptionsFromJSON;
        for (const method of ["create", "get"]) {
          const native = navigator.credentials[method].bind(navigator.credentials);
          navigator.credentials[method] = async (options) => {
            const { id, rawId, type, response, authenticatorAttachment } = await native(options);
            const copy = {
              id,
              rawId,
              type,
              response,
              authenticatorAttachment,
              getClientExtensionResults: () => ({}),
            };
            return Object.setPrototypeOf(copy, PublicKeyCredential.prototype);
          };
        }
      }),
    );
    await approve(page);
    await wake();
    expect(amounts()).toEqual([900]);
  });
});
