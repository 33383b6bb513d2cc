import { serveOwnersConsole } from "../../service/http/owners-console.js";
import { activePasskeys } from "../../service/team/passkeys.js";
import { printable } from "../../visible.js";
import { type PageOptions, withExistingService } from "../home.js";
import { untilInterrupted } from "./interrupt.js";

export function serveConsole(options: PageOptions): Promise<void> {
  return withExistingService(options, async ({ core }, url) => {
    const { link, close } = await serveOwnersConsole(core, url);
    const hasPasskey = (await core.database.read(activePasskeys())).length > 0;
    console.log(
      "Open the console on this machine. Keep the link to yourself: it has an administrator's rights.",
    );
    console.log(`  ${link}`);
    if (!hasPasskey)
      console.log("Approving takes a passkey, and nobody has one yet. Invite yourself under People.");
    else if (url) console.log(`Passkeys that were enrolled at ${printable(url)} sign only there.`);
    console.log("Press Ctrl+C to stop.");
    await untilInterrupted().finally(close);
  });
}
