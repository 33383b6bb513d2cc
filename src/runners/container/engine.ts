// Finds Podman or Docker, and runs its short commands.
import { execFile } from "node:child_process";
import { delimiter, dirname, resolve, sep } from "node:path";
import { promisify } from "node:util";
import { CallsealError, messageOf } from "../../errors.js";
import { findProgram } from "../sandbox/paths.js";

/** A program and its leading arguments. */
export type EngineCommand = readonly [string, ...string[]];

export interface Engine {
  command: EngineCommand;
  podman: boolean;
  rootless: boolean;
}

interface EngineInfo {
  host?: { security?: { rootless?: boolean }; cgroupVersion?: string; cgroupManager?: string };
  MemoryLimit?: boolean;
  PidsLimit?: boolean;
  SecurityOptions?: string[];
}

export const ANSWER_WITHIN_MS = 30_000;
const INSTALL = "Install one with: sudo apt-get install podman";

export function unavailable(message: string): CallsealError {
  return new CallsealError("runner_unavailable", message);
}

export async function ask([program, ...leading]: EngineCommand, args: readonly string[]): Promise<string> {
  const options = { timeout: ANSWER_WITHIN_MS, killSignal: "SIGKILL" } as const;
  return (await promisify(execFile)(program, [...leading, ...args], options)).stdout;
}

function onPath(workspace: string | undefined): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).map((folder) => resolve(folder));
  return ["podman", "docker"]
    .map((name) => findProgram(name, workspace))
    .find((file) => file !== undefined && folders.includes(dirname(file)));
}

/** Such an engine runs the container all the same, with at most a warning. */
function ignoresLimits({ host, MemoryLimit, PidsLimit }: EngineInfo): boolean {
  if (host?.security?.rootless) return host.cgroupVersion !== "v2" || host.cgroupManager !== "systemd";
  return MemoryLimit === false || PidsLimit === false;
}

export async function openEngine(
  given: string | readonly string[] | undefined,
  image: string,
  workspace: string | undefined,
): Promise<Engine> {
  const [program, ...leading] = [
    given ?? (process.env.CALLSEAL_CONTAINER_ENGINE || onPath(workspace) || []),
  ].flat();
  if (!program) throw unavailable(`Containers need Podman or Docker, and neither is on PATH. ${INSTALL}`);
  const command: EngineCommand = [program.includes(sep) ? resolve(program) : program, ...leading];
  const typed = command.join(" ");
  const info = await ask(command, ["info", "--format", "{{json .}}"])
    .then((text): EngineInfo => JSON.parse(text))
    .catch((error: unknown) => {
      throw unavailable(`"${typed}" is not a working container engine. ${INSTALL}\n${messageOf(error)}`);
    });
  if (ignoresLimits(info)) {
    const advice = "It needs the memory and pids cgroups, and when rootless, cgroups v2 managed by systemd.";
    throw unavailable(`"${typed}" cannot limit a container's memory and processes here. ${advice}`);
  }
  await ask(command, ["image", "inspect", "--format", "{{.Id}}", image]).catch((error: unknown) => {
    const advice = `callseal never pulls one. Get it with: ${typed} pull ${image}`;
    throw unavailable(`The image "${image}" is not on this machine. ${advice}\n${messageOf(error)}`);
  });
  // Told apart by their answers, since "docker" is often Podman under another name.
  const rootless = info.host?.security?.rootless ?? info.SecurityOptions?.includes("name=rootless") ?? false;
  return { command, podman: info.host !== undefined, rootless };
}

/** Kills first, since Podman's `rm --force` waits ten seconds. Both fail when the container has already gone. */
export async function removeContainer({ command }: Engine, name: string): Promise<void> {
  await ask(command, ["kill", name]).catch(() => undefined);
  await ask(command, ["rm", "--force", "--volumes", name]).catch(() => undefined);
}
