// The /tmp that a conversation's commands share.
import { execFile } from "node:child_process";
import { existsSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import type { Mount } from "../layout.js";
import { HOST_SPAWN } from "../shell.js";
import { newPrivateFolder, removeFolder } from "./private-folder.js";

/** An empty file takes no block, and yet is not free. */
const BYTES_PER_FILE = 1024;

function diskUsed(): number {
  const { blocks, bfree, bsize, files, ffree } = statfsSync(tmpdir());
  return (blocks - bfree) * bsize + (files - ffree) * BYTES_PER_FILE;
}

/** Undefined if a command has closed a part of it. */
function sizeOf(folder: string): Promise<number | undefined> {
  return new Promise((resolve) => {
    execFile(
      "du",
      ["-sk", folder],
      { ...HOST_SPAWN, env: { ...HOST_SPAWN.env, LC_ALL: "C" } },
      (_error, stdout, stderr) =>
        resolve(stderr.includes("denied") || !stdout ? undefined : Number.parseInt(stdout, 10) * 1024),
    );
  });
}

export class KeptTmp {
  readonly #maxBytes: number;
  #folder = newPrivateFolder("tmp");
  #entered: Set<string> | undefined;
  /** It holds no more than this. */
  #atMost = 0;
  #disk = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /**
   * `others` may lie under /tmp, and bubblewrap follows links on its way to a mount point. So the first step of
   * each way is a mount itself, which no command can replace.
   */
  mounts(others: readonly Mount[]): Mount[] {
    const paths = others.map(({ path }) => path);
    if (paths.includes("/tmp")) return [];
    const entered = new Set(paths.flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []));
    const known = this.#entered ?? entered;
    if (!existsSync(this.#folder) || [...entered].some((path) => !known.has(path))) this.empty();
    this.#entered = entered;
    return [
      { access: "write", path: "/tmp", source: this.#folder },
      ...[...entered]
        .filter((path) => !paths.includes(path))
        .map((path): Mount => ({ access: "empty", path })),
    ];
  }

  /** Call it as a command starts. */
  watch(): void {
    this.#disk = diskUsed();
  }

  /** It cannot have grown by more than its disk has, so it is seldom measured. */
  async isOverfull(): Promise<boolean> {
    const before = this.#disk;
    this.#disk = diskUsed();
    this.#atMost += Math.max(0, this.#disk - before);
    if (this.#atMost <= this.#maxBytes) return false;
    const estimate = this.#atMost;
    const size = (await sizeOf(this.#folder)) ?? estimate;
    this.#atMost = Math.max(0, this.#atMost + size - estimate);
    return size > this.#maxBytes;
  }

  empty(): void {
    void this.remove();
    this.#folder = newPrivateFolder("tmp");
    this.#atMost = 0;
  }

  remove(): Promise<void> {
    return removeFolder(this.#folder);
  }
}
