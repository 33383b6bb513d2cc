import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/scratch.js";

const folder = fileURLToPath(new URL("../../examples", import.meta.url));

const PRINTS = {
  "crew.js": /I wrote add\.js\..*\[unknown_tool\]/s,
  "deep-agent.js": /^Refunded 20\.\n\[condition_failed\] /,
  "mcp.js": /Hello from MCP\.\n.*\[path_outside_workspace\].*\n.*\[no_policy\]/,
  "existing-agent.js":
    /^Signing for 400 .*\nSent 40 to ACC-1\.\nSent 400 to ACC-1\.\n\[condition_failed\] .*\n$/,
  "plain-graph.js": /^\[no_policy\] .*\n2 orders\.\n$/,
  "shared-service.js": /^Paid 30\.\n\[amount_exceeds_policy\] .*\n$/,
};

test.each(readdirSync(folder).filter((file) => file.endsWith(".js")))(
  "%s runs with no key, and leaves nothing behind",
  async (file) => {
    const cwd = scratchFolder();
    const { PATH, NODE_OPTIONS } = process.env;
    const env = { PATH, NODE_OPTIONS, HOME: cwd, TMPDIR: cwd };
    const { stdout } = await promisify(execFile)(process.execPath, [join(folder, file)], {
      cwd,
      env,
      timeout: 50_000,
    });

    expect(Object.keys(PRINTS), "Add what this example prints to PRINTS").toContain(file);
    expect(stdout).toMatch(PRINTS[file]);
    expect(readdirSync(cwd)).toEqual([]);
  },
);
