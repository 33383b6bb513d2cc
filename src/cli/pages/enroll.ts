import { setTimeout as sleep } from "node:timers/promises";
import { CallsealError } from "../../errors.js";
import { INVITATION_MINUTES } from "../../service/team/invitations.js";
import { printable } from "../../visible.js";
import { type PageOptions, withService } from "../home.js";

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
