import { expect, test } from "vitest";
import { z } from "zod";
import { commandTool } from "../../dist/internals/tools.js";
import { callTool, folderWith } from "../runners/support.js";
import { openSeal } from "../support/agents.js";
import { describeWith, findProgram } from "../support/programs.js";
import { dump, homeText, MASK, TOKEN, VALUE } from "./support.js";

describeWith(
  { path: findProgram(["bwrap"]), name: "bubblewrap", install: "apt-get install bubblewrap" },
  "in a sandbox",
  () => {
    test("a command's output and errors are masked", async () => {
      const seal = openSeal(undefined, { secrets: { KEY: VALUE } });
      const tool = commandTool({
        name: "sh",
        description: "Runs.",
        schema: z.object({ command: z.string() }),
        policy: { risk: "code_exec", trustedOutput: true },
        workspaceRoot: folderWith({ notes: `Found ${TOKEN} and ${VALUE} today\n` }),
        toCommand: (args) => args,
      });
      const found = await callTool(seal, tool, [
        { command: "cat notes" },
        { command: "cat notes >&2; exit 3" },
      ]);
      expect(found.map(({ content }) => MASK.test(content) && content.includes(seal.handle("KEY")))).toEqual([
        true,
        true,
      ]);
      for (const part of [TOKEN, "kettle"]) expect((dump(found) + homeText(seal)).includes(part)).toBe(false);
    });
  },
);
