// A real Podman in a scratch store, with an image built from this machine's busybox, bash and Node. Nothing is pulled.
// The benchmarks use it too, so it does not import vitest.
import { execFileSync } from "node:child_process";
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { processesWith } from "./processes.js";

const MAX_CLEAN_UP_MS = 10_000;
const PROGRAMS = { podman: "/usr/bin/podman", runc: "/usr/sbin/runc", busybox: "/bin/busybox" };

/** For `describeWith`. */
export const PODMAN = {
  path: process.getuid?.() === 0 && Object.values(PROGRAMS).every(existsSync) ? PROGRAMS.podman : undefined,
  name: "Podman, as root",
  install: "apt-get install podman runc busybox-static",
};

const output = (program, ...args) => execFileSync(program, args, { encoding: "utf8", stdio: "pipe" });

function writeEngine(folder) {
  writeFileSync(
    join(folder, "containers.conf"),
    `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
[network]
network_config_dir = "${folder}/net"
`,
  );
  const engine = join(folder, "podman");
  // The private mount namespace keeps the store's mounts off the machine.
  const script = `#!/bin/sh
export CONTAINERS_CONF='${folder}/containers.conf' PATH=/usr/sbin:/usr/bin:/sbin:/bin
exec unshare -m --propagation private ${PROGRAMS.podman} --root '${folder}/root' --runroot '${folder}/run' \\
  --tmpdir '${folder}/tmp' --storage-driver overlay --runtime ${PROGRAMS.runc} "$@"
`;
  writeFileSync(engine, script, { mode: 0o755 });
  return engine;
}

function writeImageFiles(root, programs) {
  const copy = (from, to) => {
    mkdirSync(dirname(join(root, to)), { recursive: true });
    copyFileSync(from, join(root, to));
  };
  copy(PROGRAMS.busybox, "/bin/busybox");
  for (const applet of output(PROGRAMS.busybox, "--list").trim().split("\n")) {
    if (applet !== "busybox") symlinkSync("busybox", join(root, "bin", applet));
  }
  for (const program of programs) {
    copy(program, `/bin/${basename(program)}`);
    for (const library of output("ldd", program).match(/\/\S+/g)) copy(library, library);
  }
  mkdirSync(join(root, "tmp"), { recursive: true });
  chmodSync(join(root, "tmp"), 0o1777);
}

/** `engine` is one program, which also suits CALLSEAL_CONTAINER_ENGINE. Close every jail before `stop`. */
export function startPodman() {
  const folder = mkdtempSync(join(tmpdir(), "callseal-podman-"));
  // A container with its own user namespace must be able to reach its files.
  chmodSync(folder, 0o711);
  const engine = writeEngine(folder);
  function importImage(name, programs) {
    const [root, archive] = [join(folder, name), join(folder, `${name}.tar`)];
    writeImageFiles(root, programs);
    output("tar", "-C", root, "-cf", archive, ".");
    output(engine, "import", "--change", "ENV PATH=/bin", archive, `localhost/${name}`);
    return `localhost/${name}`;
  }
  return {
    engine,
    image: importImage("callseal-test", [process.execPath, "/bin/bash"]),
    imageWithoutBash: importImage("callseal-plain", []),
    stop() {
      output(engine, "rm", "--all", "--force", "--time", "0");
      // Each container's monitor starts a clean-up of its own, which would make the store's folders again.
      const deadline = performance.now() + MAX_CLEAN_UP_MS;
      while (processesWith(folder).length > 0 && performance.now() < deadline) output("sleep", "0.05");
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
