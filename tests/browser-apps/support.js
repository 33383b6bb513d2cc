import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { browse, serve } from "../browser/support.js";

/** Builds `pages/<file>` as a site would ship it, and serves it on loopback. */
async function serveApp(file) {
  const { outputFiles } = await build({
    entryPoints: { app: fileURLToPath(new URL(`pages/${file}`, import.meta.url)) },
    bundle: true,
    minify: true,
    jsx: "automatic",
    outdir: "/",
    write: false,
  });
  const asset = (extension, type) => (response) =>
    response
      .setHeader("content-type", `${type}; charset=utf-8`)
      .end(outputFiles.find(({ path }) => path.endsWith(extension))?.contents);
  return serve({
    "/": "<title>App</title><link rel=stylesheet href=/app.css><div id=app></div><script src=/app.js></script>",
    "/app.js": asset(".js", "text/javascript"),
    "/app.css": asset(".css", "text/css"),
  });
}

/**
 * Opens an app in a sealed agent. Like a model, `act` knows only the latest reading, and picks an element
 * from it by its role and the start of its label. Only `state` looks behind the tools.
 */
export async function openApp(file) {
  const { url, ...site } = await serveApp(file);
  const { call, page, signed } = await browse([site]);
  let reading;

  async function use(tool, args) {
    reading = await call(tool, args);
    if (reading.startsWith("ERROR")) throw new Error(`browser_${tool} ${JSON.stringify(args)}: ${reading}`);
    return reading;
  }
  const lines = () =>
    reading
      .split("\n")
      .filter((line) => line.startsWith('{"'))
      .map((line) => JSON.parse(line));
  function find(role, label = "") {
    const found = lines().find((line) => line.role?.match(role) && line.label.startsWith(label));
    if (!found) throw new Error(`No ${role} "${label}" in:\n${reading}`);
    return found;
  }
  function act(tool, role, label, args) {
    const found = find(role, label);
    const page = /^Page url: (.*)/m.exec(reading)[1];
    return use(tool, { url: page, ref: found.ref, role: found.role, label: found.label, ...args });
  }

  await use("open", { url });
  return {
    act,
    find,
    lines,
    use,
    signed,
    reload: () => use("open", { url }),
    state: async () => JSON.parse(await page.evaluate("JSON.stringify(state)")),
  };
}
