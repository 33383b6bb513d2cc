import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWith } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { onHost, repository } from "./repository.js";
import { BUBBLEWRAP, openSandbox } from "./support.js";

const SUMMARY =
  "git status --porcelain; git branch --format='%(HEAD)%(refname)'; git tag; git stash list --format=%gs | cut -d: -f1; git log --format='%an %s %T'";
const backups = (folder) => onHost(folder, "git for-each-ref --format='%(objectname)' refs/callseal");

function commands(workspaceRoot, options) {
  const sandbox = openSandbox({ workspaceRoot, ...options });
  return Object.assign(
    async (command) => {
      const result = await sandbox.exec(command);
      expect(result, command).toMatchObject({ exitCode: 0 });
      expect(result.notes, command).toBeUndefined();
      return result.stdout.trim();
    },
    { notes: async (command) => (await sandbox.exec(command)).notes?.join() },
  );
}

const WORK = [
  "git checkout -qb fix; echo two >> a.txt; echo new > 'b é.txt'; git add -A",
  "git commit -qm second; git tag -a v1 -m one",
  "echo three >> a.txt; git stash -q; echo four >> a.txt; git stash -q",
  "git stash pop -q; git restore a.txt; git mv 'b é.txt' c.txt",
  "git commit -qm moved; git checkout -q -; echo other > d.txt; git add d.txt; git commit -qm other",
  "git merge -q --no-edit fix; git branch -m fix fix/done; git rm -q --cached d.txt",
];

describeWith(BUBBLEWRAP, "git in the sandbox", () => {
  const PLACES = {
    "a repository": () => repository(),
    "a linked worktree": () => {
      const linked = join(scratchFolder(), "linked");
      onHost(repository(), `git worktree add -q -b side ${linked}`);
      return linked;
    },
    "a subfolder": () => join(repository({ "app/a.txt": "one\n", "outside.txt": "kept\n" }), "app"),
  };
  test.each(Object.keys(PLACES))("in %s, each command leaves what it would outside", async (kind) => {
    const [inside, outside] = [PLACES[kind](), PLACES[kind]()];
    const run = commands(inside);
    for (const command of WORK) {
      await run(`set -e; ${command}`);
      onHost(outside, command);
      const sorted = (text) => text.split("\n").sort();
      expect(sorted(onHost(inside, SUMMARY)), command).toEqual(sorted(onHost(outside, SUMMARY)));
      expect(await run(SUMMARY), command).toEqual(onHost(inside, SUMMARY));
    }
    onHost(inside, "git fsck --strict");
  });

  test("sees the user's commits between commands, and keeps a rebase across their status", async () => {
    const folder = repository();
    const run = commands(folder);
    await run("git checkout -qb fix; echo fix > a.txt; git commit -qam fix");
    onHost(folder, "git checkout -q main; echo user > a.txt; git commit -qam user; git checkout -q fix");
    await run("! git rebase -q main");
    expect(onHost(folder, "touch a.txt; git status --porcelain")).toBe("UU a.txt");
    await run("echo both > a.txt; git add a.txt; GIT_EDITOR=true git rebase --continue");
    expect(onHost(folder, "git log --format=%s; git branch --show-current")).toBe("fix\nuser\nfirst\nfix");
  });

  test("keeps a backup of each commit that a command drops", async () => {
    const folder = repository();
    const dropped = onHost(
      folder,
      `for name in side main; do git checkout -q $name 2>/dev/null || git checkout -qb $name; echo $name > a.txt; git commit -qam $name; git rev-parse HEAD; done
      echo s > a.txt; git stash -q; git rev-parse stash`,
    ).split("\n");
    await commands(folder)(
      "git branch -qD side; git reset -q --hard HEAD~; git stash clear; git gc -q --prune=now",
    );
    onHost(folder, "git reflog expire --all --expire=now; git gc -q --prune=now; git fsck");
    expect(backups(folder).split("\n").sort()).toEqual(dropped.sort());
  });

  test("a new backup deletes those over 90 days old, and no other ref", async () => {
    const folder = repository();
    const aged = (days) =>
      `backup/${new Date(Date.now() - days * 86_400_000).toISOString().replace(/[-:.]/g, "")}/heads/é`;
    const kept = ["backup/0-mine", aged(89), "mine/20000101T000000000Z/a"];
    for (const name of [...kept, aged(91), aged(900)])
      onHost(folder, `git update-ref refs/callseal/${name} HEAD`);
    onHost(folder, `git branch side; git symbolic-ref refs/callseal/${aged(100)} refs/heads/side`);
    await commands(folder)("git commit -q --allow-empty -m second");
    const left = onHost(folder, "git for-each-ref --format='%(refname:lstrip=2)' refs/callseal refs/heads");
    expect(left.split("\n")).toEqual([
      kept[0],
      kept[1],
      expect.stringMatching(/heads\/main$/),
      kept[2],
      "main",
      "side",
    ]);
  });

  test("a change that the user made meanwhile stands, and the command's commit is kept aside", async () => {
    const folder = repository();
    const noted = commands(folder).notes(
      "git commit -q --allow-empty -m agent; touch waits; until [ -e go ]; do sleep .02; done",
    );
    await expect.poll(() => existsSync(join(folder, "waits")), { timeout: 20_000 }).toBe(true);
    onHost(folder, "git commit -q --allow-empty -m user; touch go");
    expect(await noted).toMatch(/changed meanwhile.*refs\/callseal\/backup/);
    expect(onHost(folder, `git log -1 --format=%s; git log -1 --format=%s ${backups(folder)}`)).toBe(
      "user\nagent",
    );
  });

  const NESTED =
    'git init -q sub; git -C sub -c user.name=a -c user.email=a@b commit -q --allow-empty -m x; git -C sub config core.fsmonitor "$RUN"';
  const HOOK = 'printf "#!/bin/sh\\n$RUN\\n"';
  const ATTEMPTS = {
    "a hook": `mkdir -p .git/hooks; ${HOOK} > .git/hooks/post-checkout; chmod +x .git/hooks/*; git commit --allow-empty -qm x`,
    "a setting": 'git commit --allow-empty -qm x; git config core.fsmonitor "$RUN"',
    "a staged gitlink": `${NESTED}; git add sub`,
    "a committed gitlink": `${NESTED}; git add sub; git commit -qm x; git rm -q --cached sub`,
    "the folder of hooks that the user set": `${HOOK} > tools/hooks/post-checkout`,
    "a staged hook": `git update-index --cacheinfo 100755,$(${HOOK} | git hash-object -w --stdin),tools/hooks/post-checkout`,
    "a committed hook": `git update-index --cacheinfo 100755,$(${HOOK} | git hash-object -w --stdin),tools/hooks/post-checkout; git commit -qm x`,
    "a submodule's settings": 'git -C module config core.fsmonitor "$RUN"',
    "a replaced submodule": `${NESTED}; mv module other && mv sub module`,
  };
  test.each(Object.keys(ATTEMPTS))("the host's git runs no code after %s", async (name) => {
    const folder = repository({ "a.txt": "one\n", "tools/hooks/post-checkout": "#!/bin/sh\n" });
    repository(undefined, join(folder, "module"));
    onHost(folder, "chmod +x tools/hooks/*; git add -A; git commit -qm more");
    if (name !== "a hook") onHost(folder, "git config core.hooksPath tools/hooks");
    const canary = join(scratchFolder(), "ran");
    await commands(folder).notes(`RUN='touch ${canary}'; ${ATTEMPTS[name]}`);
    // Before anything restores the tracked hook.
    onHost(folder, "git checkout -qb first");
    onHost(folder, "git status; git checkout -q .; git reset -q --hard; git checkout -qb next; git status");
    expect(existsSync(canary)).toBe(false);
  });

  test("a repository that a command starts has its commits, and none of its settings", async () => {
    const [folder, canary] = [scratchFolder(), join(scratchFolder(), "ran")];
    const run = commands(folder);
    await run(
      `git init -q -b work; git config user.name a; git config user.email a@b; echo 1 > a; git add a; git commit -qm one; git config core.fsmonitor 'touch ${canary} #'`,
    );
    await run("git commit -q --allow-empty -m two");
    expect(onHost(folder, "git status --porcelain; git log --format=%s; ls -A")).toBe("two\none\n.git\na");
    expect(existsSync(canary)).toBe(false);
  });

  test("in a subfolder, no commit changes what is outside, and no repository starts", async () => {
    const folder = PLACES["a subfolder"]();
    const { notes } = commands(folder);
    expect(await notes("git update-index --force-remove ../outside.txt; git commit -qm x")).toContain(
      '"outside.txt"',
    );
    expect(await notes("git init -q .")).toContain("may not start a repository");
    expect(onHost(folder, "git log --format=%s; git ls-files :/")).toBe("first\na.txt\n../outside.txt");
  });

  test("a folder that its repository does not track shows none of it", async () => {
    const folder = join(repository({ "work/.gitkeep": "", "secret.txt": "x" }), "work");
    await commands(folder)("! git log");
  });

  test("hides credentials in remotes, and leaves a hidden file as it was", async () => {
    const folder = repository({ "a.txt": "1", "policy.yaml": "tools: {}" });
    onHost(
      folder,
      "git remote add origin https://user:canary@example.com/a; git config http.extraHeader canary",
    );
    const run = commands(folder, { hidden: [join(folder, "policy.yaml")] });
    expect(await run("grep -r canary .git; git remote get-url origin")).toBe("https://example.com/a");
    await run("echo 2 > a.txt; git add -A; git commit -qm two");
    expect(onHost(folder, "git show --format= --name-only")).toBe("a.txt");
  });

  test.each([
    "rm -rf .git/* /run/callseal/objects/*",
    "git add -A; mkdir .git/callseal.state",
    "git add -A; ln -s /dev/null .git/callseal.pack",
    "echo 1111111111111111111111111111111111111111 > .git/refs/heads/main",
  ])("after `%s`, the repository is whole and the next command has it", async (command) => {
    const folder = repository();
    const run = commands(folder);
    expect(await run.notes(`echo 2 > a.txt; ${command}`)).toContain("were not kept");
    expect(await run("git log --format=%s")).toBe("first");
    expect(onHost(folder, "git fsck; git diff --cached")).toBe("");
    expect(readFileSync(join(folder, "a.txt"), "utf8")).toBe("2\n");
  });

  test("a submodule stays guarded after a command checks out a commit without it", async () => {
    const [folder, canary] = [repository(), join(scratchFolder(), "ran")];
    repository(undefined, join(folder, "module"));
    onHost(folder, "git add -A; git commit -qm more");
    await commands(folder).notes("git checkout -qb old HEAD~");
    await commands(folder).notes(`git -C module config core.fsmonitor 'touch ${canary} #'`);
    onHost(folder, "git checkout -q main; git status");
    expect(existsSync(canary)).toBe(false);
  });

  test.each(["core.fsmonitor false", "include.path ../local.gitconfig", "include.path absent"])(
    "with %s, git still works on both sides, and no folder appears",
    async (setting) => {
      const folder = repository();
      onHost(folder, `git config ${setting}`);
      await commands(folder)("git commit -q --allow-empty -m two");
      expect(onHost(folder, "git log --format=%s; find * -type d")).toBe("two\nfirst");
    },
  );

  test("makes no folder through a link that a command left", async () => {
    const [folder, outside] = [repository(), scratchFolder()];
    await commands(folder)(`ln -s ${outside} tools`);
    onHost(folder, "git config core.hooksPath tools/hooks");
    await commands(folder)("git status");
    expect(onHost(outside, "ls -A")).toBe("");
  });

  test("a file that the user's git would encrypt is not committed in the clear", async () => {
    const folder = repository({ ".gitattributes": "*.key filter=cipher\n" });
    onHost(folder, "git config filter.cipher.clean base64");
    const run = commands(folder);
    expect(await run.notes("echo x > a.key; git add a.key; git commit -qm key")).toContain("needs a filter");
    await run("echo x > b.txt; git add b.txt; git commit -qm plain");
    expect(onHost(folder, "git log --format=%s")).toBe("plain\nfirst");
  });

  test("stays read-only when .git is in readOnly", async () => {
    const folder = repository();
    await commands(folder, { readOnly: [join(folder, ".git")] })("git log && ! git branch other");
  });
});
