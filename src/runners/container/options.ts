import type { JailOptions } from "../jail.js";
import {
  checkOptions,
  countFrom,
  type Expectations,
  invalid,
  isList,
  isText,
  JAIL_OPTIONS,
} from "../options.js";

export interface ContainerOptions extends JailOptions {
  /** An image that is already on this machine, and has `/bin/sh`. */
  image: string;
  /** The engine's program, or that and its leading arguments. The default is `CALLSEAL_CONTAINER_ENGINE`, else `podman` or `docker` on `PATH`. */
  engine?: string | readonly string[];
  /** The default is 256. Files in `/tmp` count towards it. */
  memoryMb?: number;
  /** Processes and threads together. The default is 128. */
  maxProcesses?: number;
}

const EXPECTED: Expectations<ContainerOptions> = {
  ...JAIL_OPTIONS,
  image: [
    'an image\'s name, such as "node:24-slim"',
    (name) => typeof name === "string" && /^\w[\w.:/@-]*$/.test(name),
  ],
  engine: ["a program, or a list of a program and its arguments", (words) => isText(words) || isList(words)],
  // The engines read 0 and -1 as no limit.
  memoryMb: countFrom(8),
  maxProcesses: countFrom(8),
};

export function checkContainerOptions(options: ContainerOptions): void {
  checkOptions("container", options, EXPECTED);
  if (options.image === undefined) throw invalid('A container needs the option "image".');
}
