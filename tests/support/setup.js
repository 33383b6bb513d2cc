import "./loopback-only.js";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

process.env.NODE_OPTIONS = `--import=${new URL("./loopback-only.js", import.meta.url)}`;

for (const name of Object.keys(process.env)) {
  if (/^(CALLSEAL|FORTSIGNAL|LANGSMITH|LANGCHAIN)_/.test(name)) delete process.env[name];
}

// A test that names no home must not reach the developer's own.
const home = mkdtempSync(join(tmpdir(), "callseal-home-"));
process.env.CALLSEAL_HOME = home;
afterAll(() => rmSync(home, { recursive: true, force: true }));
