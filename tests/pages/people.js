// Approvers at browsers of their own, and what a network can do to their pages.
import { onTestFinished } from "vitest";
import { openCore } from "../../dist/internals/service.js";
import { bank } from "../gate/bank.js";
import { openBrowser } from "../support/browser.js";
import { buttonNamed, open, outcome } from "./operator.js";

const REQUESTS = "**/api/requests/**";

/** Enrols a person in the home or the service behind the request's link, and opens that link for them. */
export async function approverAt(url, home, name, prepare) {
  const [{ page, device }, core] = [await openBrowser(), await openCore({ home })];
  onTestFinished(() => core.close());
  await prepare?.(page);
  await page.goto(new URL(`../enroll/${await core.people.invite(name)}`, url).href);
  await buttonNamed(page, "Create passkey").click();
  await outcome(page, "Passkey enrolled");
  await open(page, url);
  return Object.assign(page, { device });
}

/** A paused `bank`, with a page open on its request for each name. */
export async function watchedBy(names, rule, options) {
  const shop = bank(rule, options);
  await shop.start();
  const [{ id, url }] = await shop.seal.pending();
  const pages = await Promise.all(names.map((name) => approverAt(url, shop.seal.home, name)));
  return { ...shop, id, url, pages };
}

/** The page hears nothing new until it sends an answer, as if that crossed someone else's. */
export async function holdNews(page) {
  const url = page.url().replace("/approve/", "/api/requests/");
  const json = await page.evaluate((path) => fetch(path).then((reply) => reply.json()), url);
  let hasAnswered = false;
  await page.route(REQUESTS, (route) => {
    hasAnswered ||= route.request().method() === "POST";
    return !hasAnswered && route.request().url() === url ? route.fulfill({ json }) : route.continue();
  });
}

/** Loses the next answer's reply, and every one after it until `mend` is called. */
export async function loseReplies(page, { delivered = true, status } = {}) {
  let isCut = false;
  const lose = (route) => (status ? route.fulfill({ status, body: "Bad gateway" }) : route.abort());
  await page.route(REQUESTS, async (route) => {
    const isAnswer = route.request().method() === "POST";
    isCut ||= isAnswer;
    if (isAnswer && delivered) await route.fetch();
    return isCut ? lose(route) : route.continue();
  });
  return { mend: () => page.unroute(REQUESTS) };
}

export const sees = (page, text) => page.getByText(text).first().waitFor();
export const cardText = async (page) => (await page.locator(".card").innerText()).replace(/\s+/g, " ");
