import { messageOf } from "../errors.js";

type SystemError = NodeJS.ErrnoException & { address?: string; port?: number };

/** What went wrong, with the usual system errors in plain words. */
export function describeFailure(error: unknown): string {
  const { code, syscall, path, address, port } = Object(error) as SystemError;
  if (syscall === "listen") {
    if (code === "EADDRINUSE")
      return `Port ${port} is in use. Stop what holds it, or name another with --port.`;
    if (code === "EACCES") return `This user may not listen on port ${port}. Name another with --port.`;
    if (code === "EADDRNOTAVAIL") return `${address} is not an address of this machine. Check --host.`;
  }
  if (syscall === "open" || syscall === "mkdir") {
    if (code === "ENOENT") return `${path} cannot be opened, because it or its folder does not exist.`;
    if (code === "EEXIST") return `${path} already exists.`;
    if (code === "EISDIR") return `${path} is a folder. Name a file.`;
    if (code === "EACCES") return `This user has no permission for ${path}.`;
  }
  return messageOf(error);
}
