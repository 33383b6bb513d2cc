// What an operator does: run a command, open its link, press a button.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { CLI } from "../support/agents.js";

/** Starts a callseal command, and resolves once it has printed a link. */
export async function commandLink(home, command) {
  const child = spawn(process.execPath, [CLI, command], { env: { ...process.env, CALLSEAL_HOME: home } });
  const exitCode = once(child, "close").then(([code]) => code);
  onTestFinished(() => child.kill() && exitCode);
  let output = "";
  const url = await new Promise((resolve, reject) => {
    const read = (chunk) => {
      output += chunk;
      const link = new RegExp(`http://localhost:\\d+/${command}/\\S+(?=\\s)`).exec(output);
      if (link) resolve(link[0]);
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    exitCode.then(() => reject(new Error(`callseal ${command} printed no link:\n${output}`)));
  });
  return { url, exitCode };
}

export function buttonNamed(page, name) {
  return page.getByRole("button", { name });
}

/** Waits for the page to report this outcome. */
export function outcome(page, text) {
  return page.locator(".outcome").getByText(text, { exact: true }).waitFor();
}

export async function enroll(page, home) {
  const { url, exitCode } = await commandLink(home, "enroll");
  await page.goto(url);
  await buttonNamed(page, "Create passkey").click();
  await outcome(page, "Passkey enrolled");
  expect(await exitCode).toBe(0);
  return url;
}

export async function open(page, url) {
  await page.goto(url);
  await page.locator(".card").waitFor();
}

export async function approve(page) {
  await buttonNamed(page, "Approve").click();
  // An agent that is waiting may take the call up before the page draws "Approved".
  await outcome(page, /^(Approved|Running|Ran)$/);
}

/** Changes what the service tells the page, on its way there. */
export function alterReplies(page, path, alter) {
  return page.route(`**/api/${path}/*`, async (route) => {
    if (route.request().method() !== "GET") return route.continue();
    // A page goes on polling after its test has stopped the service.
    const response = await route.fetch().catch(() => undefined);
    if (!response) return route.abort().catch(() => {});
    const json = await response.json();
    alter(json);
    await route.fulfill({ response, json });
  });
}
