import type { Invited, PersonRow } from "../../service/team/rows.js";
import { type Child, el } from "../dom.js";
import { icon } from "../icons.js";
import {
  action,
  badge,
  destructiveAction,
  field,
  form,
  input,
  intro,
  row,
  rows,
  select,
  shownOnce,
  type ViewContext,
  when,
} from "./parts.js";
import { list, signAndPost } from "./service.js";

async function invite(name: string, role: string, { redraw }: ViewContext): Promise<void> {
  const made = await signAndPost<Invited>("people/invite", { name, role });
  const [use, secret] =
    "link" in made
      ? [`Whoever opens this link first enrols a passkey as ${name}.`, made.link]
      : [
          `Your app sends this as the invitation to /register/start, to replace the passkey of ${name}.`,
          made.invitation,
        ];
  await redraw(shownOnce("Invitation ready", `${use} It expires soon.`, secret));
}

function personRow({ name, role, passkeys }: PersonRow, context: ViewContext): HTMLElement {
  const administers = context.member.role === "administrator";
  const otherRole = role === "approver" ? "administrator" : "approver";
  const keys = passkeys.map(({ id, createdAt }) =>
    el(
      "div",
      { class: "passkey" },
      icon("key"),
      el("span", {}, el("code", {}, id.slice(0, 8)), " added ", when(createdAt)),
      destructiveAction(
        "Remove passkey",
        `Remove this passkey of ${name}?`,
        () => signAndPost("passkeys/remove", { name, id }),
        context,
      ),
    ),
  );
  const changeRole = (): Promise<void> =>
    signAndPost("people/role", { name, role: otherRole }).then(() => context.redraw());
  const element = row(
    name,
    badge(role === "administrator" ? "good" : "neutral", role),
    [keys.length === 0 && "No passkey"],
    action("button small", [role === "user" ? "Replace passkey" : "Add passkey"], () =>
      invite(name, role, context),
    ),
    administers && role !== "user" && action("button small", [`Make ${otherRole}`], changeRole),
    administers &&
      destructiveAction(
        "Remove person",
        `Remove ${name}?`,
        () => signAndPost("people/remove", { name }),
        context,
      ),
  );
  element.append(...keys);
  return element;
}

export async function peopleView(context: ViewContext): Promise<Child[]> {
  const people = await list<PersonRow>("people");
  const roles = select("role", [
    ["approver", "Approver"],
    ["administrator", "Administrator"],
  ]);
  return [
    intro("Each change here takes your passkey. What a removed passkey signed before still verifies."),
    context.member.role === "administrator" &&
      form("Invite", [field("Name", input("name")), field("Role", roles)], (value) =>
        invite(value("name"), value("role"), context),
      ),
    rows(
      people.map((person) => personRow(person, context)),
      "Nobody has enrolled.",
    ),
  ];
}
