import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { describeWith, findProgram } from "./programs.js";

const CHROMIUM = {
  path: findProgram(["chromium", "chromium-browser", "google-chrome"]),
  name: "Chromium",
  install: "apt-get install chromium",
};
const LOOPBACK_ONLY = [
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
  "--no-proxy-server",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-domain-reliability",
  "--disable-sync",
  "--no-pings",
];

let browser;

/** A suite whose tests may call `openBrowser`. */
export function describeInBrowser(title, suite) {
  describeWith(CHROMIUM, title, () => {
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath: CHROMIUM.path, args: LOOPBACK_ONLY });
    });
    afterAll(() => browser?.close());
    suite();
  });
}

/**
 * A fresh page with a virtual passkey device. `options` are Playwright's context options.
 * The test fails if the page throws or breaks its content security policy.
 */
export async function openBrowser(options = {}) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  await page.exposeFunction("reportViolation", (directive) => faults.push(`CSP violation: ${directive}`));
  await page.addInitScript(() => {
    addEventListener("securitypolicyviolation", (event) => reportViolation(event.violatedDirective));
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return { page, device: await addPasskeyDevice(await context.newCDPSession(page)) };
}

async function addPasskeyDevice(devtools) {
  await devtools.send("WebAuthn.enable");
  const { authenticatorId } = await devtools.send("WebAuthn.addVirtualAuthenticator", {
    options: {
      protocol: "ctap2",
      transport: "internal",
      hasResidentKey: true,
      hasUserVerification: true,
      isUserVerified: true,
    },
  });
  const send = (command, settings) => devtools.send(`WebAuthn.${command}`, { authenticatorId, ...settings });
  return {
    credentials: async () => (await send("getCredentials")).credentials,
    /** Whether the device accepts the person's fingerprint or PIN. */
    recognizePerson: (isUserVerified) => send("setUserVerified", { isUserVerified }),
    /** Whether the person answers the prompt at all. */
    answerPrompts: (enabled) => send("setAutomaticPresenceSimulation", { enabled }),
  };
}
