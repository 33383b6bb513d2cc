// Finds what a jail has to hold for a module to load, without running any of it.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { createJiti } from "jiti";

const IMPORTED = /\b(?:from|import|require)\s*(?:\(\s*)?["'`]([^"'`\n]+)["'`]/g;
const CODE_OR_JSON = /\.(?:[cm]?[jt]sx?|json)$/;
const PACKAGES = `${sep}node_modules${sep}`;

function inEachParent(file: string, name: string): string[] {
  const folder = dirname(file);
  return folder === file ? [] : [join(folder, name), ...inEachParent(folder, name)];
}

function importsOf(file: string): string[] {
  const jiti = createJiti(file, { fsCache: false });
  return [...readFileSync(file, "utf8").matchAll(IMPORTED)].flatMap(([, specifier = ""]) => {
    const url = jiti.esmResolve(specifier, { try: true });
    return url?.startsWith("file:") && CODE_OR_JSON.test(url) ? [fileURLToPath(url)] : [];
  });
}

/** The entries, the files that they import by a literal name, and the installed packages. Never a project's folder. */
export function filesNeededBy(entries: readonly string[]): string[] {
  const needed = new Set<string>();
  const files = new Set(entries);
  for (const file of files) {
    const packageFolders = inEachParent(file, "node_modules").filter((folder) => existsSync(folder));
    for (const folder of packageFolders) needed.add(folder).add(realpathSync(folder));
    if (file.includes(PACKAGES)) continue;
    // The nearest manifest says which kind of module the file is.
    const manifest = inEachParent(file, "package.json").find((path) => existsSync(path));
    needed.add(file).add(manifest ?? file);
    for (const imported of importsOf(file)) if (existsSync(imported)) files.add(realpathSync(imported));
  }
  return [...needed];
}
