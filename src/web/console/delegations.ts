// Policies, and the delegations that put an agent under one.
import type { AgentRow, DelegationRow, PolicyRow } from "../../service/team/rows.js";
import type { JsonObject } from "../../verify/canonical.js";
import { serviceTime } from "../api.js";
import { type Child, el } from "../dom.js";
import { notice } from "../layout.js";
import { fieldList } from "../request/values.js";
import { visibleText } from "../text.js";
import {
  badge,
  destructiveAction,
  field,
  form,
  input,
  intro,
  row,
  rows,
  select,
  type ViewContext,
  when,
} from "./parts.js";
import { list, post, signAndPost } from "./service.js";

const DAY_MS = 24 * 3_600_000;
const EXAMPLE = `{
  "maxAmountPerAction": 500,
  "tools": {
    "transfer": { "amounts": ["total"], "rules": [{ "require": "args.currency == 'EUR'" }] }
  }
}`;

function policyRow({ id, name, rules, createdAt }: PolicyRow): HTMLElement {
  const open = Object.keys(rules).length === 0;
  const element = row(name, open && badge("caution", "allows everything"), [
    el("code", {}, id),
    " · added ",
    when(createdAt),
  ]);
  if (!open) element.append(el("div", { class: "arguments" }, fieldList(rules as JsonObject)));
  return element;
}

export async function policiesView({ redraw }: ViewContext): Promise<Child[]> {
  const policies = await list<PolicyRow>("policies");
  const rules = el("textarea", {
    name: "rules",
    rows: "7",
    required: "",
    spellcheck: "false",
    placeholder: EXAMPLE,
  });
  return [
    intro("A policy bounds a delegation. It is never edited, so it always means what its signers saw."),
    form("Add policy", [field("Name", input("name")), field("Rules, as JSON", rules)], async (value) => {
      await post("policies/create", { name: value("name"), rules: JSON.parse(value("rules")) });
      await redraw();
    }),
    rows(policies.map(policyRow), "There is no policy yet."),
  ];
}

function delegationRow(
  { id, agent, policyName, request, state, expiresAt }: DelegationRow,
  context: ViewContext,
): HTMLElement {
  const question = `Revoke the delegation of ${agent}? Its calls are refused at once.`;
  return row(
    agent,
    badge(state === "active" ? "good" : state === "proposed" ? "caution" : "neutral", state),
    [visibleText(policyName), " · until ", when(expiresAt), el("code", { class: "preview" }, id)],
    state === "proposed" && el("a", { class: "button small primary", href: `#inbox/${request}` }, "Review"),
    state === "active" &&
      destructiveAction("Revoke", question, () => signAndPost("delegations/revoke", { id }), context),
  );
}

function proposalForm(agents: AgentRow[], policies: PolicyRow[]): HTMLElement {
  if (agents.length === 0 || policies.length === 0) {
    return notice("neutral", "person", "Nothing to delegate yet", "Create an agent and add a policy first.");
  }
  const count = (name: string, value: string): HTMLElement =>
    input(name, { type: "number", min: "1", value, required: "" });
  const fields = [
    field(
      "Agent",
      select(
        "agent",
        agents.map(({ id }) => [id, id]),
      ),
    ),
    field(
      "Policy",
      select(
        "policy",
        policies.map(({ id, name }) => [id, name]),
      ),
    ),
    field("Days", count("days", "30")),
    field("Administrators who must sign", count("quorum", "1")),
  ];
  return form("Propose and review", fields, async (value) => {
    const { request } = await post<{ request: string }>("delegations/propose", {
      agentId: value("agent"),
      policyId: value("policy"),
      expiresAt: serviceTime() + Number(value("days")) * DAY_MS,
      quorum: Number(value("quorum")),
    });
    location.hash = `inbox/${request}`;
  });
}

export async function delegationsView(context: ViewContext): Promise<Child[]> {
  const [delegations, agents, policies] = await Promise.all([
    list<DelegationRow>("delegations"),
    list<AgentRow>("agents"),
    list<PolicyRow>("policies"),
  ]);
  const wanted = delegations.filter(({ id }) => !context.subject || id === context.subject);
  return [
    intro(
      "A delegation lets an agent sign its own calls within a policy. Granting and revoking each take a passkey.",
    ),
    !context.subject && proposalForm(agents, policies),
    rows(
      wanted.map((delegation) => delegationRow(delegation, context)),
      "There is no delegation here.",
    ),
  ];
}
