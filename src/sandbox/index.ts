export { type ContainerOptions, createContainer } from "../runners/container/index.js";
export type { ExecOptions, ExecResult, Jail, JailOptions } from "../runners/jail.js";
export { createSandbox, type SandboxOptions, sandboxCommand } from "../runners/sandbox/index.js";
