// Node spends about half a millisecond on each module that it loads, and `import "callseal"` needs over 150.
// This merges those of one folder into one file, and leaves a forwarder at each old path, so that every
// module still exists once and every other import works as it was written.
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { build } from "esbuild";

const FOLDERS = ["policy", "content", "gate", "langchain", "deepseek"];
// Isolated children load this alone.
const KEPT_APART = [resolve("dist/content/bound.js")];
const MERGED = "merged.js";
const options = { bundle: true, format: "esm", platform: "node", packages: "external", write: false };

const specifier = (from, to) => `./${relative(dirname(from), to).replaceAll(sep, "/")}`;
const folderOf = (file) => relative("dist", file).split(sep)[0];

/** The modules that the main entry loads at once, in the order that they are evaluated. */
async function eagerModules() {
  const { inputs } = (await build({ ...options, entryPoints: ["dist/index.js"], metafile: true })).metafile;
  const [seen, ordered] = [new Set(), []];
  const visit = (file) => {
    if (seen.has(file) || !inputs[file]) return;
    seen.add(file);
    for (const { path, kind } of inputs[file].imports) if (kind === "import-statement") visit(path);
    ordered.push(resolve(file));
  };
  visit("dist/index.js");
  return ordered;
}

async function exportsOf(files) {
  const { metafile } = await build({
    entryPoints: files,
    format: "esm",
    outdir: "-",
    write: false,
    metafile: true,
  });
  return new Map(
    Object.values(metafile.outputs).map(({ entryPoint, exports }) => [resolve(entryPoint), exports]),
  );
}

async function merge(folder, members) {
  const outfile = resolve("dist", folder, MERGED);
  const names = await exportsOf(members);
  const pairs = (file) => names.get(file).map((name) => [name, `${name}$${members.indexOf(file)}`]);
  const forward = (list, from) =>
    `export { ${list.map((pair) => pair.join(" as ")).join(", ")} } from "${from}";\n`;
  const leaveOthersOut = {
    name: "leave-others-out",
    setup: (bundler) =>
      bundler.onResolve({ filter: /^[.#]/ }, ({ path, resolveDir }) => {
        if (path.startsWith("#")) return { path, external: true };
        const file = resolve(resolveDir, path);
        return members.includes(file) ? { path: file } : { path: specifier(outfile, file), external: true };
      }),
  };
  const contents = members.map((file) => forward(pairs(file), specifier(outfile, file))).join("");
  const stdin = { contents, resolveDir: dirname(outfile) };
  const { outputFiles } = await build({ ...options, stdin, outfile, plugins: [leaveOthersOut] });
  writeFileSync(outfile, outputFiles[0].text);
  for (const file of members) {
    writeFileSync(
      file,
      forward(
        pairs(file).map((pair) => pair.toReversed()),
        specifier(file, outfile),
      ),
    );
  }
}

const eager = (await eagerModules()).filter(
  (file) =>
    !KEPT_APART.includes(file) &&
    !/new URL\(.*import\.meta\.url\)/.test(readFileSync(file, "utf8").replace(/^ \*.*/gm, "")),
);
await Promise.all(
  FOLDERS.map((folder) =>
    merge(
      folder,
      eager.filter((file) => folderOf(file) === folder),
    ),
  ),
);
