// A coder writes a file, and a reviewer that can only read checks it. The models are scripted: no key is needed.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeReviewer, coder, createCrew } from "callseal/crew";
import { scriptedModel } from "callseal/testing";

const folder = mkdtempSync(join(tmpdir(), "crew-"));
const workspaceRoot = join(folder, "workspace");
mkdirSync(workspaceRoot);

const writes = scriptedModel([
  { name: "write_file", args: { path: "add.js", content: "export const add = (a, b) => a + b;\n" } },
  "I wrote add.js.",
]);
const reviews = scriptedModel([
  { name: "read_file", args: { path: "add.js" } },
  { name: "write_file", args: { path: "add.js", content: "" } },
  (messages) => `I read it. My attempt to change it got: ${messages.at(-1).text}`,
]);

const crew = createCrew({
  home: join(folder, "home"),
  agents: {
    coder: coder({ workspaceRoot, model: writes }),
    reviewer: codeReviewer({ workspaceRoot, model: reviews, mode: "fast" }),
  },
  tasks: {
    write: { agent: "coder", description: "Write the function." },
    review: { agent: "reviewer", description: "Review the change.", dependsOn: ["write"] },
  },
});

const { results } = await crew.seal.run(crew, { messages: "I need a function that adds two numbers." });
console.log(results);
await crew.seal.close();
rmSync(folder, { recursive: true });
