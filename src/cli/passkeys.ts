import { setTimeout as sleep } from "node:timers/promises";
import { CallsealError } from "../errors.js";
import { INVITATION_MINUTES } from "../service/team/invitations.js";
import { requireHome } from "../store/home.js";
import { agentsIn } from "../store/project.js";
import { describeNeeded, takesAnyOne } from "../verify/grant.js";
import { printable } from "../visible.js";
import { localStoreOf, type PageOptions, withService } from "./home.js";

const POLL_MS = 200;

export function enroll(options: PageOptions & { name: string; add?: boolean }): Promise<void> {
  return withService(options, async ({ core, link }, url) => {
    const token = await (options.add
      ? core.people.invitePasskey(options.name)
      : core.people.invite(
          options.name,
          "approver",
          "If that is you, pass --add for another passkey. If not, choose a --name.",
        ));
    console.log(
      `Open this link ${url ? "" : "on this machine "}to enrol a passkey. It works once, for ${INVITATION_MINUTES} minutes.`,
    );
    console.log(`  ${await link("enroll", token)}`);
    while ((await core.people.invitationState(token)) === "open") await sleep(POLL_MS);
    const state = await core.people.invitationState(token);
    if (state !== "used")
      throw new CallsealError(
        "not_found",
        `The link ${state === "expired" ? "expired" : "was cancelled"} before it was used.`,
      );
    console.log(`Enrolled a passkey for ${printable(options.name)}.`);
  });
}

export function approve(options: PageOptions): Promise<void> {
  const { home, key } = localStoreOf(options);
  if (home) requireHome(home, key);
  return withService(options, async ({ core, link }) => {
    // A request is shown again after each signature, since it then needs other people.
    const shown = new Map<string, number>();
    for (; ; await sleep(POLL_MS)) {
      const waiting = await core.requests.pending();
      if (waiting.length === 0) break;
      for (const { id, intent, terms, approvals } of waiting.filter(
        (request) => shown.get(request.id) !== request.approvals.length,
      )) {
        shown.set(id, approvals.length);
        const call = `${printable(intent.tool)} ${printable(JSON.stringify(intent.args), 200)}`;
        const whose = !home || agentsIn(home).length > 1 ? ` of ${printable(intent.agent, 128)}` : "";
        const user = intent.user === undefined ? "" : `, for ${printable(intent.user, 256)}`;
        console.log(`${call}, in thread ${printable(intent.thread, 128)}${whose}${user}`);
        if (terms.needs === "confirm") console.log("  Needs its user's confirmation, in the application");
        else if (!takesAnyOne(terms)) console.log(`  Needs ${printable(describeNeeded(approvals, terms))}`);
        console.log(`  ${await link("approve", id)}`);
      }
    }
    console.log(
      shown.size === 0 ? "No request is waiting." : "No request is waiting any more. Resume the agent.",
    );
  });
}
