// Packages that are loaded on first use, by code that cannot wait. This file is CommonJS because a plain
// `require` is the only such load that every bundler follows.

try {
  require("node:os");
} catch {
  // An ES module from esbuild has no `require` for Node's own modules, which yaml, pg and undici ask for.
  // It falls back on a global one.
  const { createRequire } = process.getBuiltinModule("node:module");
  const script = process.getBuiltinModule("node:path").resolve(process.argv[1] ?? process.execPath);
  Object.assign(globalThis, { require: createRequire(script) });
}

// The types are those of the ES modules that call these.
type Loaded<Module> = Module & { default: never };

export = {
  yaml: (): Loaded<typeof import("yaml")> => require("yaml"),
  cel: (): typeof import("@marcbachmann/cel-js") => require("@marcbachmann/cel-js"),
  unbash: (): typeof import("unbash") => require("unbash"),
  picomatch: (): typeof import("picomatch") => require("picomatch"),
  ipaddr: (): typeof import("ipaddr.js") => require("ipaddr.js"),
  openTelemetry: (): Loaded<typeof import("@opentelemetry/api")> => require("@opentelemetry/api"),
  sqlite(): typeof import("better-sqlite3") {
    // Without it, the search for the addon fails in a way that breaks every later stack trace in the process.
    if (typeof __filename === "undefined") throw new Error("This bundle is an ES module.");
    return require("better-sqlite3");
  },
  sqliteVersion: (): string => require("better-sqlite3/package.json").version,
};
