// Everything that confines a container.
import { statSync } from "node:fs";
import { invalidOption } from "../../errors.js";
import { quote } from "../quote.js";
import type { Mount } from "../sandbox/layout.js";
import { type Engine, unavailable } from "./engine.js";

export interface Confinement {
  memoryMb: number;
  maxProcesses: number;
  workspace: string | undefined;
  mounts: readonly Mount[];
}

const NOBODY = 65534;
const PODMAN_ONLY = [
  "--http-proxy=false",
  // Under systemd, Podman would pass on the application's own notification socket.
  "--sdnotify=ignore",
  "--pid=private",
  "--read-only-tmpfs=false",
  "--image-volume=ignore",
];
const PROXIES = ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"];

/** Someone who is not the machine's root, and who can write the workspace. */
function userFlags({ podman, rootless }: Engine, workspace: string | undefined): string[] {
  if (workspace === undefined) return [`--user=${NOBODY}:${NOBODY}`];
  // Rootless Docker shows the ordinary user who runs it as 0, and has no way to show them otherwise.
  if (rootless && !podman) return ["--user=0:0"];
  const owner = statSync(workspace);
  const uid = process.getuid?.() || owner.uid;
  const gid = (process.getuid?.() ? process.getgid?.() : owner.gid) || NOBODY;
  if (uid === 0) {
    const advice = `Give it to another user with: chown -R ${NOBODY}:${NOBODY} ${quote(workspace)}`;
    throw unavailable(`A container never runs as root, and root owns the workspace. ${advice}`);
  }
  return [`--user=${uid}:${gid}`, ...(rootless ? ["--userns=keep-id"] : [])];
}

/** Both engines read `--mount` as a row of CSV, so a quoted field cannot add an option. */
function field(key: string, path: string): string {
  if (/\p{Cc}/u.test(path)) {
    throw invalidOption(`A container cannot mount ${JSON.stringify(path)}, which has a control character.`);
  }
  return `"${key}=${path.replaceAll('"', '""')}"`;
}

function mountFlag({ podman }: Engine, { path, access }: Mount): string {
  const fields = {
    write: ["type=bind", field("src", path)],
    read: ["type=bind", field("src", path), "ro"],
    empty: ["type=tmpfs"],
    hideFile: ["type=bind", "src=/dev/null", "ro"],
    // Podman would otherwise fill the mask with a copy of what it covers.
    hideFolder: ["type=tmpfs", "ro", ...(podman ? ["notmpcopyup"] : [])],
  }[access];
  return `--mount=${[...fields, field("dst", path)].join(",")}`;
}

/** Each engine hands its own proxy settings, passwords included, to containers unless told not to. */
function engineFlags({ podman }: Engine): string[] {
  if (podman) return PODMAN_ONLY;
  return PROXIES.flatMap((name) => [`--env=${name}=`, `--env=${name.toUpperCase()}=`]);
}

export function confinementFlags(engine: Engine, confinement: Confinement): string[] {
  const { memoryMb, maxProcesses, workspace, mounts } = confinement;
  return [
    "--pull=never",
    "--network=none",
    "--ipc=private",
    "--init=false",
    "--read-only",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    `--memory=${memoryMb}m`,
    `--memory-swap=${memoryMb}m`,
    `--pids-limit=${maxProcesses}`,
    "--log-driver=none",
    "--no-healthcheck",
    `--tmpfs=/tmp:rw,exec,nosuid,nodev,mode=1777,size=${memoryMb}m`,
    "--env=HOME=/tmp",
    `--workdir=${workspace ?? "/tmp"}`,
    ...engineFlags(engine),
    ...userFlags(engine, workspace),
    ...mounts.map((mount) => mountFlag(engine, mount)),
  ];
}
