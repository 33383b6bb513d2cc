// A support agent's calls through a real service, and a member's browser on its console.
import { expect } from "vitest";
import { ask, openSeal, resume, spyTool, WAYS_IN } from "../support/agents.js";
import { joinTeam } from "./in-browser.js";
import { openTeam } from "./team.js";

const POLICY = {
  tools: {
    get_order: { risk: "read", trustedOutput: true },
    refund: {
      risk: "write",
      summary: "Refund {amount} on order {order}",
      rules: [
        { require: "args.amount <= 5000", message: "That is more than any order is worth." },
        { require: "args.amount <= 20", else: "passkey", message: "Refunds over 20 need approval." },
      ],
    },
    close_account: { risk: "destructive", quorum: 2 },
    wire: { risk: "destructive", approvers: ["treasurer"] },
  },
};

export const refund = (amount, order = "A-1") => ({ name: "refund", args: { order, amount } });

export async function openShop(store) {
  const team = await openTeam(store);
  const { service, core } = team;
  const seal = openSeal(POLICY, { service, user: ({ context }) => context.user });
  const tools = Object.keys(POLICY.tools).map((name) => spyTool(name));

  /** One turn of one or more calls. `ids` are the requests that it waits for. */
  async function call(turn, { thread = "ticket-1", user = "customer-1" } = {}) {
    const agent = WAYS_IN.middleware({ seal, tools, turns: [turn] });
    const config = { configurable: { thread_id: thread }, context: { user: { id: user } } };
    const ids = ((await agent.invoke(ask(), config)).__interrupt__ ?? []).map(
      ({ value }) => value.callseal.id,
    );
    return { ids, id: ids[0], resume: () => agent.invoke(resume(), config) };
  }

  async function approve({ passkey }, id) {
    const { challenge } = await core.requests.view(id);
    await core.requests.approve(id, passkey.sign(challenge, service.url), service.url);
  }

  const browseAs = async (name, role, options) => (await joinTeam(team, name, role, options)).page;
  return { ...team, seal, call, approve, browseAs, refunds: tools[1].runs };
}

/** Polls the text of each item of the list with this name. */
export const itemsOf = (page, name) => () =>
  page.getByRole("list", { name }).locator("> li").allTextContents();

export const eventually = (read) => expect.poll(read, { timeout: 15_000 });
export const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
