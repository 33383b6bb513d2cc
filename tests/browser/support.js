import { browserTools, guardedPage } from "callseal/browser";
import { testApprover } from "callseal/testing";
import { onTestFinished } from "vitest";
import { ask, openSeal, replies, resume, thread, WAYS_IN } from "../support/agents.js";
import { openBrowser } from "../support/browser.js";
import { scratchFolder } from "../support/scratch.js";
import { site } from "../tools/support.js";

let browser;

/** A loopback site. A page is its HTML, or a function that answers. */
export function serve(pages = {}) {
  return site((response, { url }) => {
    const content = pages[url.split("?")[0]] ?? "Nothing here";
    if (typeof content === "function") return content(response);
    response.setHeader("content-type", "text/html; charset=utf-8").end(`<!doctype html>${content}`);
  });
}

/** The arguments that name the element labelled `label`, copied from a reading as a model would. */
export function element(reading, label) {
  let url;
  for (const line of reading.split("\n")) {
    url = /^(?:Page|Frame) url: (.*)/.exec(line)?.[1] ?? url;
    const { ref, role, label: read, target, fields } = line.startsWith('{"ref"') ? JSON.parse(line) : {};
    if (read === label)
      return { url, ref, role, label, ...(target && { target }), ...(fields && { fields }) };
  }
  throw new Error(`No element "${label}" in:\n${reading}`);
}

/** A guarded page, and `call`, which has a real agent call one tool, in one conversation. */
export async function browse(sites, { seal: sealOptions, context, ...options } = {}) {
  browser ??= (await openBrowser()).page.context().browser();
  const page = await guardedPage(browser, context);
  onTestFinished(() => page.context().close());
  const root = scratchFolder();
  const seal = openSeal({}, sealOptions);
  const privateHosts = sites.map(({ host }) => host);
  const tools = browserTools({ page, privateHosts, workspaceRoot: root, ...options });
  const signed = [];
  let approver;

  /** A person approves whatever is asked, after `meanwhile`. */
  async function call(name, args = {}, meanwhile = () => {}) {
    const turns = [{ name: `browser_${name}`, args, id: crypto.randomUUID() }];
    const agent = WAYS_IN.middleware({ seal, tools, turns });
    let state = await agent.invoke(ask(), thread());
    const [request] = await seal.pending();
    await meanwhile();
    if (request) {
      signed.push(request);
      approver ??= await testApprover(seal);
      await approver.approve(request.id);
      state = await agent.invoke(resume(), thread());
    }
    const [reply] = replies(state);
    return reply.status === "error" ? `ERROR ${reply.text}` : reply.text;
  }
  return { page, root, seal, tools, signed, call };
}
