import { execFile } from "node:child_process";
import { createPrivateKey } from "node:crypto";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { scratchFolder } from "../support/scratch.js";
import { alterReplies, approve, buttonNamed, commandLink, enroll, open, outcome } from "./operator.js";
import { pausedCall } from "./paused-call.js";

const PAYMENT = { to: "acme", amount: 2400 };

async function enrolledWithPausedCall() {
  const { page, device } = await openBrowser();
  const home = scratchFolder();
  await enroll(page, home);
  return { page, device, call: await pausedCall(PAYMENT, { home }) };
}

describeInBrowser("approving with a passkey", () => {
  test.each([
    ["ES256", -7, "ec"],
    ["EdDSA", -8, "ed25519"],
    ["RS256", -257, "rsa"],
  ])("an enrolled %s passkey approves a paused call, which runs once", async (_name, algorithm, keyType) => {
    const { page, device } = await openBrowser();
    const home = scratchFolder();
    await alterReplies(page, "invitations", ({ options }) => {
      options.pubKeyCredParams = options.pubKeyCredParams.filter(({ alg }) => alg === algorithm);
    });
    await enroll(page, home);
    const [{ privateKey }] = await device.credentials();
    const key = createPrivateKey({ key: privateKey, encoding: "base64", format: "der", type: "pkcs8" });
    expect(key.asymmetricKeyType).toBe(keyType);

    const call = await pausedCall(PAYMENT, { home });
    await open(page, call.url);
    expect(call.runs).toEqual([]);
    await approve(page);
    await call.resume();
    await call.resume();
    expect(call.runs).toEqual([PAYMENT]);

    await page.reload();
    await outcome(page, "Ran");
    expect(await page.getByRole("button").count()).toBe(0);
  });

  test("an enrolment link works once", async () => {
    const { page } = await openBrowser();
    const home = scratchFolder();
    const used = new URL(await enroll(page, home));
    const { url } = await pausedCall(PAYMENT, { home });
    await open(page, new URL(used.pathname, url).href);
    await outcome(page, "This link no longer works");
    expect(await page.getByRole("button").count()).toBe(0);
  });

  test("a failed enrolment can be tried again", async () => {
    const { page, device } = await openBrowser();
    const { url, exitCode } = await commandLink(scratchFolder(), "enroll");
    await open(page, url);
    await device.recognizePerson(false);
    await buttonNamed(page, "Create passkey").click();
    await page.getByRole("alert").getByText("Not enrolled").waitFor();
    await device.recognizePerson(true);
    await buttonNamed(page, "Create passkey").click();
    await outcome(page, "Passkey enrolled");
    expect(await exitCode).toBe(0);
  });

  test("Reject stops the call, even while the passkey prompt is open", async () => {
    const { page, device, call } = await enrolledWithPausedCall();
    await open(page, call.url);
    await device.answerPrompts(false);
    await buttonNamed(page, "Approve").click();
    await page.getByText("Waiting for your passkey").waitFor();
    await buttonNamed(page, "Reject").click();
    await outcome(page, "Rejected");
    const { messages } = await call.resume();
    expect(messages.find((message) => message.type === "tool").status).toBe("error");
    expect(call.runs).toEqual([]);
  });

  test("a failed ceremony says so, and can be tried again", async () => {
    const { page, device, call } = await enrolledWithPausedCall();
    await open(page, call.url);
    await device.recognizePerson(false);
    await buttonNamed(page, "Approve").click();
    await page.getByRole("alert").getByText("Not approved").waitFor();
    expect(await call.seal.pending()).toHaveLength(1);
    await device.recognizePerson(true);
    await approve(page);
    expect(await call.seal.pending()).toEqual([]);
  });

  test.each([
    ["arguments", (view) => Object.assign(view.intent.args, { amount: 1 })],
    ["tool", (view) => Object.assign(view.intent, { tool: "read_file" })],
    ["challenge", (view) => Object.assign(view, { challenge: "A".repeat(43) })],
  ])("a request with altered %s offers no Approve", async (_part, alter) => {
    const { page, call } = await enrolledWithPausedCall();
    await alterReplies(page, "requests", alter);
    await open(page, call.url);
    expect(await page.getByRole("button").allTextContents()).toEqual(["Reject"]);
    expect(await page.getByText("This request cannot be approved").isVisible()).toBe(true);
  });

  test("the keyboard alone approves, and a stray Enter does not", async () => {
    const { page, call } = await enrolledWithPausedCall();
    const focused = () => page.locator(":focus").allTextContents();
    await open(page, call.url);
    expect(await focused()).toEqual([]);
    await page.keyboard.press("Enter");
    await page.keyboard.press("Tab");
    expect(await focused()).toEqual(["Reject"]);
    await page.keyboard.press("Tab");
    expect(await focused()).toEqual(["Approve with passkey"]);
    expect(await call.seal.pending()).toHaveLength(1);
    await page.keyboard.press("Enter");
    await outcome(page, "Approved");
    expect(await focused()).toEqual([expect.stringMatching(/^Approved/)]);
  });

  test("with nobody enrolled it says what to run, and Approve appears afterwards", async () => {
    const { page } = await openBrowser();
    const home = scratchFolder();
    const call = await pausedCall(PAYMENT, { home });
    await open(page, call.url);
    expect(await page.getByText("npx callseal enroll").isVisible()).toBe(true);
    expect(await page.getByRole("button").allTextContents()).toEqual(["Reject"]);
    await enroll((await openBrowser()).page, home);
    await buttonNamed(page, "Approve").waitFor();
  });

  test("a request that was rejected elsewhere is reported as rejected", async () => {
    const { page, call } = await enrolledWithPausedCall();
    await open(page, call.url);
    const other = await openBrowser();
    await open(other.page, call.url);
    await buttonNamed(other.page, "Reject").click();
    await outcome(other.page, "Rejected");
    await outcome(page, "Rejected");
    expect(await page.getByRole("button").count()).toBe(0);
  });

  test("the countdown follows the service's clock, and only the service says Expired", async () => {
    const { page } = await openBrowser();
    const call = await pausedCall(PAYMENT);
    const lifetime = new Date(call.expiresAt) - Date.now();
    await page.clock.install({ time: Date.now() + 2 * lifetime });
    await open(page, call.url);
    const atFirst = await page.getByRole("timer").textContent();
    expect(atFirst).toMatch(/^in [1-9]/);
    await page.clock.fastForward(Math.round(lifetime / 2));
    await expect.poll(() => page.getByRole("timer").textContent(), { timeout: 20_000 }).not.toBe(atFirst);
    await page.clock.fastForward(lifetime);
    expect(await page.getByText("Expired").count()).toBe(0);
    expect(await buttonNamed(page, "Reject").count()).toBe(1);
  });

  test("an unknown request is not found", async () => {
    const { page } = await openBrowser();
    await open(page, (await pausedCall(PAYMENT)).url.slice(0, -1));
    expect(await page.getByRole("heading").textContent()).toBe("Request not found");
  });

  test("callseal approve serves a request after the agent's process has gone", async () => {
    const { page } = await openBrowser();
    const home = scratchFolder();
    await enroll(page, home);
    const script = fileURLToPath(new URL("./durable-agent.js", import.meta.url));
    const runAgent = async (step) =>
      JSON.parse(
        (await promisify(execFile)(process.execPath, [script, home, step, JSON.stringify(PAYMENT)])).stdout,
      );
    expect(await runAgent("start")).toEqual([]);
    await open(page, (await commandLink(home, "approve")).url);
    await approve(page);
    expect(await runAgent("resume")).toEqual([PAYMENT]);
  });
});
