// Each mount slows a sandbox's start, and a link does not. So the small files of /etc are copied to one folder.
import { cpSync, existsSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Mount } from "../layout.js";
import { isWithin } from "../paths.js";
import { newPrivateFolder } from "./private-folder.js";

const INSIDE = "/run/callseal/settings";
/** The machine's own file would name its neighbours. */
const HOSTS = { path: "/etc/hosts", text: "127.0.0.1 localhost sandbox\n::1 localhost\n" };
/** These hold hundreds of entries. */
const LARGE = /^\/etc\/(alternatives|fonts|ssl\/certs|pki\/|texmf|mono)/;
/** Less than the age at which a system clears its temporary files. */
const FRESH_MS = 24 * 3_600_000;

/** By what they hold, so that no sandbox sees a file that it hides. */
const copies = new Map<string, { folder: string; at: number }>();

function copyOf(paths: string[]): string {
  const known = copies.get(paths.join());
  if (known && Date.now() - known.at < FRESH_MS && existsSync(known.folder)) return known.folder;
  const folder = newPrivateFolder("etc");
  writeFileSync(join(folder, "hosts"), HOSTS.text);
  for (const path of paths) cpSync(realpathSync(path), join(folder, path), { recursive: true });
  copies.set(paths.join(), { folder, at: Date.now() });
  return folder;
}

/** Gives bubblewrap's arguments for those of `settings` that no other mount touches, and the mounts that are left. */
export function withSettingsLinked(mounts: Mount[], settings: readonly string[]): [string[], Mount[]] {
  const isAlone = (path: string, own?: Mount): boolean =>
    !mounts.some(
      (other) =>
        other !== own &&
        other.path.startsWith("/etc") &&
        (isWithin(other.path, path) || isWithin(path, other.path)),
    );
  const linked = mounts.filter(
    (mount) =>
      mount.access === "read" &&
      settings.includes(mount.path) &&
      !LARGE.test(mount.path) &&
      isAlone(mount.path, mount),
  );
  const folder = copyOf(linked.map(({ path }) => path));
  const flags = [
    ["--ro-bind", folder, INSIDE],
    isAlone(HOSTS.path) ? ["--symlink", `${INSIDE}/hosts`, HOSTS.path] : [],
    ...linked.map(({ path }) => ["--symlink", `${INSIDE}${path}`, path]),
  ];
  return [flags.flat(), mounts.filter((mount) => !linked.includes(mount))];
}
