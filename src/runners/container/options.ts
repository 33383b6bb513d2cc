import { z } from "zod";
import { text } from "../../check-options.js";
import type { JailOptions } from "../jail.js";
import { countFrom, JAIL_OPTIONS } from "../options.js";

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

export const CONTAINER_OPTIONS = z.strictObject({
  ...JAIL_OPTIONS,
  image: z.string('an image\'s name, such as "node:24-slim"').regex(/^\w[\w.:/@-]*$/),
  engine: z
    .union([text(), z.array(text())], "a program, or a list of a program and its arguments")
    .optional(),
  // The engines read 0 and -1 as no limit.
  memoryMb: countFrom(8).optional(),
  maxProcesses: countFrom(8).optional(),
} satisfies Record<keyof ContainerOptions, z.ZodType>);
