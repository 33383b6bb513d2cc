// Opens checked paths so that a symlink swapped in since the check leads nowhere.
import { constants, readlinkSync, realpathSync } from "node:fs";
import { type FileHandle, lstat, mkdir, open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { CallsealError } from "../../errors.js";

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = constants;
export const HAS_PROC = process.platform === "linux";

export function changedPath(): CallsealError {
  return new CallsealError("path_refused", "The path changed after it was checked, so it was not used.");
}

export function notRegular(): CallsealError {
  return new CallsealError("path_refused", "The path is a folder, pipe or device, not a regular file.");
}

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** For `catch`: gives undefined for one error code, and throws the rest. */
export function ignore(code: string): (error: unknown) => undefined {
  return (error) => {
    if (codeOf(error) !== code) throw error;
  };
}

/** Calls `use` with a path that keeps meaning the folder at `location`, whatever is renamed meanwhile. */
export async function inFolder<Result>(
  location: string,
  use: (pinned: string) => Promise<Result>,
): Promise<Result> {
  const folder = await open(location, O_RDONLY | O_DIRECTORY);
  const pinned = HAS_PROC ? `/proc/self/fd/${folder.fd}` : location;
  try {
    if ((HAS_PROC ? readlinkSync(pinned) : realpathSync.native(location)) !== location) throw changedPath();
    return await use(pinned);
  } catch (error) {
    if (error instanceof Error && codeOf(error)) error.message = error.message.replaceAll(pinned, location);
    throw error;
  } finally {
    await folder.close();
  }
}

/** Makes the missing folders one by one, each inside a pinned parent. */
export async function makeFolders(location: string): Promise<void> {
  if (await lstat(location).catch(ignore("ENOENT"))) return;
  await makeFolders(dirname(location));
  await inFolder(dirname(location), (parent) =>
    mkdir(join(parent, basename(location))).catch(ignore("EEXIST")),
  );
}

export function withFile<Result>(
  location: string,
  use: (file: FileHandle, size: number) => Promise<Result>,
): Promise<Result> {
  return inFolder(dirname(location), async (folder) => {
    // Without O_NONBLOCK, opening a pipe waits for a writer.
    const flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    const file = await open(join(folder, basename(location)), flags).catch(ignore("ELOOP"));
    if (!file) throw changedPath();
    try {
      const stats = await file.stat();
      if (!stats.isFile()) throw notRegular();
      return await use(file, stats.size);
    } finally {
      await file.close();
    }
  });
}

const MAX_WHOLE_FILE_BYTES = 50_000_000;

export function readWhole(location: string): Promise<Buffer> {
  return withFile(location, (file, size) => {
    if (size <= MAX_WHOLE_FILE_BYTES) return file.readFile();
    throw new CallsealError("too_large", `The file is larger than ${MAX_WHOLE_FILE_BYTES} bytes.`);
  });
}
