import { expect, test } from "vitest";
import { onHost, repository } from "../sandbox/repository.js";
import { BUBBLEWRAP } from "../sandbox/support.js";
import { describeWith } from "../support/programs.js";
import { call, project, threadIn } from "./agent-support.js";

const run = (command) => call("execute", { command });
const EXACTLY = `find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec sha256sum {} \\; | sort
  git for-each-ref refs/heads refs/stash; git symbolic-ref HEAD; git ls-files -s`;
const PROJECTS = {
  Node: {
    files: {
      "sum.js": "module.exports = (a, b) => a - b;\r\n",
      "test.js": "assert = require('assert'); assert.equal(require('./sum')(2, 3), 5)",
      "package.json": '{"scripts":{"test":"node test.js"}}',
    },
    check: "npm test > /tmp/out.log",
  },
  Python: {
    files: {
      "sum.py": "add = lambda a, b: a - b\n",
      "tests/test_sum.py": "import sum\nassert sum.add(2, 3) == 5\n",
    },
    check:
      "python3 -m venv --without-pip .venv && source .venv/bin/activate && PYTHONPATH=. python tests/test_sum.py",
  },
};

describeWith(BUBBLEWRAP, "the coding agent at work", () => {
  test.each(Object.entries(PROJECTS))(
    "fixes a %s project with no prompt, and /undo restores it",
    async (_, { files, check }) => {
      const path = Object.keys(files)[0];
      const place = await project([
        run("git checkout -b fix"),
        run(`! (${check})`),
        call("edit_file", { path, old_string: "a - b", new_string: "a + b" }),
        run(`rm -rf __pycache__; ${check}`),
        run(`rm .env link; rmdir empty; chmod +x notes; git commit -m Fix ${path}`),
        "Fixed.",
      ]);
      const { folder } = place;
      repository({ ...files, ".gitignore": ".env\n" }, folder);
      onHost(
        folder,
        "echo key > .env; chmod 600 .env; echo mine > notes; ln -s notes link; mkdir empty; echo s > staged; git add staged",
      );
      const before = onHost(folder, EXACTLY);
      const { stdout } = await place.run(["--message", "Fix the sum."]);
      expect(stdout.match(/signed by the agent/g), stdout).toHaveLength(5);
      expect(stdout.match(/Exit code: 0/g), stdout).toHaveLength(4);
      expect(onHost(folder, "git log --format=%s fix")).toBe("Fix\nfirst");

      const type = async (text) =>
        (await place.run(["--thread", threadIn(stdout), "--message", text])).stdout;
      expect(await type("/diff")).toMatch(
        /± \.env · deleted.*notes · mode \d+ to \d+.*\n {2}-.*a - b.*\n {2}\+.*a \+ b/s,
      );
      expect(await type("/undo")).not.toContain("Left as it is");
      expect(onHost(folder, EXACTLY)).toBe(before);
      expect(await type("/undo")).toContain("No turn has changed anything.");
    },
  );

  test("/undo goes back a turn at a time, with no git, and leaves what the user changed since", async () => {
    const place = await project([run("echo 1 | tee a b"), "Done.", run("echo 2 > a"), "Done."], {
      a: "0\n",
      b: "0\n",
    });
    const thread = threadIn((await place.run(["--message", "One."])).stdout);
    const type = async (text) => (await place.run(["--thread", thread, "--message", text])).stdout;
    await type("Two.");
    onHost(place.folder, "echo user > b");
    await type("/undo");
    expect(onHost(place.folder, "cat a b")).toBe("1\nuser");
    expect(await type("/undo")).toContain("Left as it is: b, because it was changed since.");
    expect(onHost(place.folder, "cat a b")).toBe("0\nuser");
  });

  test("a long thread is summarised, and keeps the user's words", async () => {
    const flood = run("seq 1000000 1011000");
    const place = await project([...Array(5).fill(flood), "SUMMARY ONE", "SUMMARY TWO", "Done."]);
    const { stdout } = await place.run(["--message", "Count far."]);
    expect(stdout).toContain("The thread's start was summarised.");
    const sent = JSON.stringify(place.model.requests.at(-1));
    expect(sent).toMatch(/Count far\..*SUMMARY/);
    expect(sent.length).toBeLessThan(150_000);
    expect(stdout.match(/✓ execute/g)).toHaveLength(5);
  });

  test("with no terminal, a call that needs a confirmation is rejected at once", async () => {
    const policy =
      "workspaceRoot: .\ntools:\n  execute: { risk: code_exec, command: command, approval: confirm }\n";
    const place = await project([run("touch a"), "Stopped."], { "policy.yaml": policy });
    expect((await place.run(["--policy", "policy.yaml", "--message", "Go."])).stdout).toMatch(
      /refused.*takes a terminal/s,
    );
  });
});
