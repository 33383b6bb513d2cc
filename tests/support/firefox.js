// Drives Firefox through Marionette, its own protocol, which also offers a virtual authenticator.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { findProgram } from "./programs.js";
import { scratchFolder } from "./scratch.js";

export const FIREFOX = {
  path: findProgram(["firefox-esr", "firefox"]),
  name: "Firefox",
  install: "apt-get install firefox-esr",
};
const PATIENCE = { timeout: 40_000, interval: 100 };

/** All but loopback goes to a proxy that hangs up, and no name is looked up. */
const preferences = (proxyPort) => ({
  "marionette.port": 0,
  "network.proxy.type": 1,
  "network.proxy.http": "127.0.0.1",
  "network.proxy.http_port": proxyPort,
  "network.proxy.ssl": "127.0.0.1",
  "network.proxy.ssl_port": proxyPort,
  "network.proxy.failover_direct": false,
  "network.proxy.allow_bypass": false,
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "security.webauth.webauthn_enable_softtoken": true,
  "security.webauth.webauthn_enable_usbtoken": false,
});

/** Each message is its length in bytes, a colon, and JSON. */
function marionette(socket) {
  const waiting = new Map();
  let received = Buffer.alloc(0);
  let lastId = 0;
  socket.on("data", (chunk) => {
    received = Buffer.concat([received, chunk]);
    for (let colon = received.indexOf(":"); colon > 0; colon = received.indexOf(":")) {
      const end = colon + 1 + Number(received.toString("ascii", 0, colon));
      if (received.length < end) return;
      const { 1: id, 2: error, 3: result } = JSON.parse(received.toString("utf8", colon + 1, end));
      received = received.subarray(end);
      waiting.get(id)?.(error, result);
    }
  });
  socket.on("error", (error) => {
    for (const settle of waiting.values()) settle(error);
  });
  return (command, parameters = {}) =>
    new Promise((resolve, reject) => {
      waiting.set(++lastId, (error, result) =>
        error ? reject(new Error(`${command}: ${error.message}`)) : resolve(result?.value),
      );
      const message = JSON.stringify([0, lastId, command, parameters]);
      socket.write(`${Buffer.byteLength(message)}:${message}`);
    });
}

/** A fresh Firefox with a virtual passkey device. */
export async function openFirefox() {
  const proxy = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  const profile = scratchFolder();
  const lines = Object.entries(preferences(proxy.address().port)).map(
    ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`,
  );
  writeFileSync(join(profile, "user.js"), lines.join(""));
  const child = spawn(FIREFOX.path, ["--headless", "--marionette", "--no-remote", "--profile", profile], {
    env: { PATH: process.env.PATH, HOME: profile, MOZ_CRASHREPORTER_DISABLE: "1" },
    stdio: "ignore",
    detached: true,
  });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    if (child.exitCode === null) process.kill(-child.pid, "SIGKILL");
    await exited;
    proxy.close();
  });
  const port = await vi.waitFor(
    () => Number(/\d+/.exec(readFileSync(join(profile, "MarionetteActivePort"), "utf8"))[0]),
    PATIENCE,
  );
  const socket = connect(port, "127.0.0.1");
  const send = marionette(socket);
  await once(socket, "data");
  await send("WebDriver:NewSession");
  await send("WebAuthn:AddVirtualAuthenticator", {
    protocol: "ctap2_1",
    transport: "internal",
    hasResidentKey: true,
    hasUserVerification: true,
    isUserConsenting: true,
    isUserVerified: true,
  });

  const evaluate = (run, ...args) =>
    send("WebDriver:ExecuteScript", { script: `return (${run})(...arguments)`, args });
  return {
    evaluate,
    goto: (url) => send("WebDriver:Navigate", { url }),
    /** Waits until the page shows this text. */
    shows: (text) =>
      vi.waitFor(async () => {
        // biome-ignore lint/performance/useDomNodeTextContent: only what is visible counts.
        const shown = await evaluate(() => document.body.innerText);
        if (!shown.includes(text)) throw new Error(`The page does not show "${text}":\n${shown}`);
      }, PATIENCE),
    async press(name) {
      const wanted = { using: "xpath", value: `//*[self::button or self::a][contains(., "${name}")]` };
      const element = await vi.waitFor(() => send("WebDriver:FindElement", wanted), PATIENCE);
      await send("WebDriver:ElementClick", { id: Object.values(element)[0] });
    },
  };
}
