// The browser tools behind a seal, beside tools made of bare Playwright, on a shop's page on loopback.
// Chromium's own processes are in neither the CPU time nor the memory.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { tool } from "@langchain/core/tools";
import { z } from "zod";
import { conversation, openSeal, repliesIn } from "./support/agents.js";
import { againstPeer } from "./support/apart.js";
import { notes, times } from "./support/inputs.js";
import { printTable } from "./support/measure.js";

// The larger page still fits in one reading.
const SIZES = [
  { size: 25, rounds: 5, warmUp: 2 },
  { size: 250, rounds: 3, warmUp: 0 },
];
const LOOPBACK_ONLY = [
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--disable-background-networking",
];
const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
  .find(existsSync);

const product = (n) => `<li><h2><a href="/product/${n}">Product ${n}</a></h2><p>${notes(60, n)}</p></li>`;
const shop = (products) =>
  `<!doctype html><title>Shop</title><label>Search <input></label><ul>${times(products, product).join("")}</ul>`;

function bareTools(page) {
  const thenRead = (name, act) =>
    tool(
      async (args) => {
        await act(args);
        return page.locator("body").ariaSnapshot();
      },
      { name, schema: z.looseObject({}) },
    );
  return [
    thenRead("browser_open", ({ url }) => page.goto(url)),
    thenRead("browser_read", () => {}),
    thenRead("browser_type", ({ text }) => page.getByLabel("Search").fill(text)),
  ];
}

async function guarded(browser, url, atEnd) {
  const { browserTools, guardedPage } = await import("../dist/browser/index.js");
  const tools = browserTools({ page: await guardedPage(browser), privateHosts: [new URL(url).host] });
  return { tools, seal: await openSeal({ policy: {} }, atEnd) };
}

async function prepare({ work, sealed, origin }, size, atEnd) {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({ executablePath, args: LOOPBACK_ONLY });
  atEnd(() => browser.close());
  const url = `${origin}/${size}`;
  const agent = sealed ? await guarded(browser, url, atEnd) : { tools: bareTools(await browser.newPage()) };
  const calling = async (turn) => {
    const play = await conversation({ ...agent, turns: [turn] });
    return async () => repliesIn(await play(), 1)[0];
  };
  let reading = await (await calling({ name: "browser_open", args: { url } }))();
  let searches = 0;
  function typing() {
    const { ref, role, label } = sealed ? JSON.parse(/^.*"Search".*$/m.exec(reading)[0]) : {};
    return { url, ref, role, label, text: `crates ${++searches}` };
  }
  const args = { open: () => ({ url }), read: () => ({}), type: typing }[work];
  const call = await calling(() => ({ name: `browser_${work}`, args: args() }));
  return async () => {
    reading = await call();
    assert(reading.includes(`Product ${size - 1}`));
    assert(work !== "type" || reading.includes(`crates ${searches}`));
  };
}

const compare = await againstPeer(import.meta.url, prepare);
if (executablePath) {
  const server = createServer(({ url }, response) =>
    response.setHeader("content-type", "text/html").end(shop(Number(url.slice(1)) || 0)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  const rows = [];
  for (const work of ["open", "read", "type"]) rows.push(...(await compare({ work }, SIZES, { origin })));
  server.close().closeAllConnections();
  printTable("One browser call beside bare Playwright. The size is the number of products on the page", rows);
} else console.log("Chromium is not installed, so the browser tools are not measured.");
