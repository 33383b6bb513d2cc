import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, project, threadIn } from "./agent-support.js";

test("/undo deletes nothing that it has no copy of", async () => {
  const command = "mv data.bin moved.bin && mv lib vendor && echo x > new.txt";
  const { folder, run } = await project([call("execute", { command }), { content: "Done." }], {
    "data.bin": Buffer.alloc(21 * 2 ** 20),
  });
  mkdirSync(join(folder, "lib/.git"), { recursive: true });
  writeFileSync(join(folder, "lib/.git/unpushed"), "work");
  const thread = threadIn((await run(["--message", "Tidy up."])).stdout);
  expect(existsSync(join(folder, "new.txt"))).toBe(true);
  const { stdout } = await run(["--thread", thread, "--message", "/undo"]);
  const paths = ["new.txt", "moved.bin", "vendor/.git/unpushed"];
  expect(paths.filter((path) => existsSync(join(folder, path)))).toEqual(paths.slice(1));
  expect(stdout).toContain("Left as it is: moved.bin");
}, 60_000);
