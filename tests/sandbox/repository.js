import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchFolder } from "../support/scratch.js";

/** Runs a shell line on the host, as the user would. */
export const onHost = (cwd, line) =>
  execFileSync("bash", ["-ec", line], { cwd, encoding: "utf8", stdio: "pipe" }).trim();

export function repository(files = { "a.txt": "one\n" }, folder = scratchFolder()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  onHost(
    folder,
    "git init -q -b main; git config user.name Author; git config user.email author@example.com",
  );
  onHost(folder, "git add -A; git commit -qm first");
  return folder;
}
