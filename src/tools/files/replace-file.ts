import { randomUUID } from "node:crypto";
import { lstat, open, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { changedPath, ignore, inFolder, makeFolders, notRegular } from "./descriptors.js";

/** Writes beside `location`, then renames: readers see the old file or the new one. Gives the size. */
export async function replaceFile(
  location: string,
  content: string | Uint8Array | AsyncIterable<Uint8Array>,
  signal: AbortSignal | undefined,
): Promise<number> {
  await makeFolders(dirname(location));
  return inFolder(dirname(location), async (folder) => {
    const target = join(folder, basename(location));
    const old = await lstat(target).catch(ignore("ENOENT"));
    if (old && !old.isFile()) throw old.isSymbolicLink() ? changedPath() : notRegular();
    if (old && !(old.mode & 0o200)) throw new Error("The file is read-only.");
    const draft = join(folder, `.callseal-${randomUUID()}.tmp`);
    const file = await open(draft, "wx", old ? 0o600 : 0o666);
    try {
      await writeFile(file, content, { signal });
      if (old) {
        await file.chown(old.uid, old.gid).catch(ignore("EPERM"));
        await file.chmod(old.mode & 0o777);
      }
      await file.sync();
      const { size } = await file.stat();
      signal?.throwIfAborted();
      await rename(draft, target);
      return size;
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    } finally {
      await file.close();
    }
  });
}
