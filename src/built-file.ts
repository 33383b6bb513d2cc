// Where callseal's own files are. An application's bundler may have moved this code away from them.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { CallsealError } from "./errors.js";

declare const BUILT_VERSION: string;
export const VERSION: string = BUILT_VERSION;

/** The running script. A launcher, such as `next start`, lies in the application's node_modules. */
const script = resolve(process.argv[1] ?? process.execPath);

/** The file that holds this code. A CommonJS bundle has no `import.meta.url`. */
export function ownFile(): string {
  return import.meta.url?.startsWith("file:") ? fileURLToPath(import.meta.url) : script;
}

/** Node's own `require`, for what is installed. It is reached in a way that bundlers leave alone. */
export function installed(from = ownFile()): NodeJS.Require {
  return process.getBuiltinModule("node:module").createRequire(from);
}

function distAround(file: string): string | undefined {
  try {
    const manifest = installed(file).resolve("callseal/package.json");
    return installed(file)(manifest).version === VERSION ? join(dirname(manifest), "dist") : undefined;
  } catch {
    return undefined;
  }
}

let dist: string | undefined;

/** The `dist/` of this version of callseal, unless a bundle was deployed without it. */
export function distFolder(): string | undefined {
  dist ??= distAround(ownFile()) ?? distAround(script);
  return dist;
}

export function isBundled(): boolean {
  return dirname(dirname(ownFile())) !== distFolder();
}

/** The path of a program in `dist/`. Another process or thread loads it, so no bundle can hold it. */
export function builtFile(path: string): string {
  const folder = distFolder();
  // A build that copies only the files that it saw imported leaves programs out.
  if (folder && existsSync(join(folder, path))) return join(folder, path);
  throw new CallsealError(
    "runner_unavailable",
    `This starts a program of callseal's, which a bundle cannot hold. Install callseal ${VERSION} in a node_modules folder beside the bundle.`,
  );
}
