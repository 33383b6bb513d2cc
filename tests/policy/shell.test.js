// Commands are only parsed, by seal.check. None is run.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { refusalOf, toolChecker } from "./support.js";

const SHELL = { risk: "code_exec", command: "command" };
function shell(commands, tool = {}, home = undefined) {
  const check = toolChecker({ ...SHELL, commands, ...tool }, {}, home);
  return (command) => check({ command });
}
const RULES = { rm: "deny", "git push": "deny", "chmod -Rf": "deny", "npm publish": "passkey", "*": "agent" };
const lines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => line.trim().replaceAll("⏎", "\n").replaceAll("§", "$"));
const wrongOf = (check, commands, reason) => commands.filter((command) => check(command).reason !== reason);

test("a denied program is found in every spelling and place", () => {
  const commands = lines(String.raw`
    /bin/rm x
    r""m x
    \rm x
    $'\x72m' x
    RM x
    r\⏎m x
    PATH=. rm x
    rm x; if
    sh -c "rm $x"
    bash <<E⏎rm x⏎E
    sh <<< 'rm x'
    env -S 'rm x'
    su -c 'rm x'
    xargs -0I{} rm {}
    timeout --signal=KILL 5 rm x
    sudo -u app A=1 rm x
    coproc rm x
    git -C x push
    git --no-pager -c a=b push
    chmod x -f -R`);
  expect(wrongOf(shell(RULES), commands, "command_denied")).toEqual([]);
});

test("ordinary commands need no person, even when they mention a denied one", () => {
  const commands = lines(`
    echo rm '$(rm x)' # rm
    cat <<'E' > notes.txt⏎$(rm x)⏎E
    git commit -m push
    git log $range
    command -v rm
    ls *.js ~/x 2>&1 >/dev/null | tee >(wc -l)
    find src ~ -name "$pattern" -exec grep -l x {} +
    for f in a b; do [ -f "$f" ] && echo "§{f%.js}" $((1 + 2)); done
    NODE_ENV=test npm test
    set -euo pipefail; cd app && ls
    while IFS= read -r line; do echo "$line"; done < list.txt`);
  expect(wrongOf(shell(RULES), commands, "signature_required")).toEqual([]);
});

test("what the text does not tell needs a person", () => {
  const commands = lines(String.raw`
    $program x
    /bin/r? x
    {r,}m x
    eval "$x"
    cat x | sh
    bash x.sh
    . ./x.sh
    git $action
    git pu*
    echo push | xargs git
    xargs -I% sh -c 'echo %'
    find . -exec {} \;
    find . $more
    timeout $t ls
    nice --new ls
    PATH=. ls
    env LD_PRELOAD=x.so ls
    export BASH_ENV=x
    export "$x"
    https_proxy=x ls
    printf -v PATH .
    read PATH
    for PATH in .; do ls; done
    : §{PATH:=.}
    echo $((x))
    echo §{a[x]}
    echo §{!x}
    echo §{x@P}
    [[ $x -eq 1 ]]
    test -v 'a[$(id)]'
    declare -i n
    alias ls=x
    set -k
    sh -c '[[ a || b ]]'
    zsh -c ls
    ls > $file
    cd /etc; ls > x
    echo "a
    echo $(if)
    npm publish; $x`);
  expect(wrongOf(shell(RULES), [...commands, "ls\r\n"], "command_unreadable")).toEqual([]);
});

test("a rule permits only its exact words, and the rest needs a passkey", () => {
  const check = shell({ ls: "allow", "git status": "agent" });
  expect(wrongOf(check, ["ls -l", "git status -s"], "signature_required")).toEqual([]);
  const unlisted = ["./ls", "LS", "git -c a=b status", "git", "sudo ls", "ls; constructor"];
  expect(wrongOf(check, unlisted, "command_needs_approval")).toEqual([]);
});

test("rules never lower the tool's approval, and a read that writes is signed", () => {
  expect(shell({ ls: "allow" }, { approval: "passkey" })("ls").reason).toBe("passkey_required");
  expect(shell({ ls: "allow" }, { approval: "passkey" })("$x").reason).toBe("command_unreadable");
  const read = shell({ ls: "allow" }, { risk: "read" });
  expect([read("ls").verdict, read("ls > x").verdict]).toEqual(["allow", "agent"]);
});

test("the message names the program and the rule, in plain characters", () => {
  expect(shell(RULES)("ls | /a\u001b/git -C x push").message).toBe(
    'The program "/a?/git" matches the rule "git push", so the command is denied.',
  );
});

test("redirections stay in the workspace and off the network", () => {
  const root = join(scratchFolder(), "workspace");
  mkdirSync(root);
  symlinkSync("..", join(root, "up"));
  const check = shell({ "*": "agent" }, { workspaceRoot: root }, join(root, "home"));
  const outside = ["ls > ../x", "ls >> /x", "{ ls; } &> up/x", "ls >& ../x", "cat < /dev/tcp/example.com/80"];
  expect(wrongOf(check, outside, "command_reaches_outside")).toEqual([]);
  expect(check(`ls > ${root}/x`).verdict).toBe("agent");
  expect(check("ls > home/key").reason).toBe("path_protected");
  expect(shell({ "*": "agent" })("ls > a/../../x").reason).toBe("command_reaches_outside");
});

test("a value that is no command, or is past a limit, is denied", () => {
  const deep = [
    `${"env ".repeat(40)}ls`,
    `${"$(".repeat(300)}ls${")".repeat(300)}`,
    `${"{ ".repeat(5000)}ls${"; }".repeat(5000)}`,
    "a()".repeat(30_000),
    `echo $((${"$[>".repeat(33_000)}1))`,
  ];
  const values = [
    undefined,
    ["ls"],
    "ls\0",
    "a".repeat(100_001),
    "ls >a;".repeat(1001),
    "ls $(ls);".repeat(2001),
    ...deep,
  ];
  expect(wrongOf(shell(RULES), values, "invalid_command")).toEqual([]);
});

test.each([
  [{ command: undefined, commands: { ls: "agent" } }, "add command"],
  [{ commands: { "git *": "agent" } }, "plain leading words"],
  [{ commands: { git: "deny", "git status": "agent" } }, "has no effect"],
  [{ commands: { rm: "denny" } }, 'Did you mean "deny"?'],
])("%j is refused at load", (fields, message) => {
  expect(refusalOf({ tools: { tool: { ...SHELL, ...fields } } })).toContain(message);
});

const quoted = (script) => `'${script.replaceAll("'", "'\\''")}'`;
const AROUND = lines(`
  ls | { @⏎}
  true && ( @⏎)
  f() { @⏎}
  if true; then @⏎fi
  case a in a) @⏎;; esac
  echo "$( @⏎)"
  cat <( @⏎)
  x=$( @⏎)
  a=(1 $( @⏎))
  echo §{x:-$( @⏎)}
  echo $((1 + $( @⏎)))
  [[ -n $( @⏎) ]]
  ls > "$( @⏎)"`);
const PREFIXES = ["env A=1", "xargs -n 1", "sudo -u a", "timeout 5", "nice -n 5", "nohup", "command", "exec"];
const WRAPPINGS = [
  ...AROUND.map((form) => (script) => form.replace("@", () => script)),
  ...PREFIXES.map((prefix) => (script) => `${prefix} bash -lc ${quoted(script)}`),
  (script) => `eval ${quoted(script)}`,
  (script) => `trap ${quoted(script)} EXIT`,
  (script) => `find . -exec sh -c ${quoted(script)} \\;`,
  (script) => `cat <<E${script.length}\n$( ${script}\n)\nE${script.length}`,
  (script) => `echo \`${script.replace(/[\\`$]/g, "\\$&")}\n\``,
];

test("no nesting of constructs hides a denied program, or invents one", () => {
  const check = shell(RULES);
  const nestings = fc.array(fc.constantFrom(...WRAPPINGS), { maxLength: 5 });
  const holds = (wrappings, prefixes) => {
    const wrap = (program) =>
      wrappings.reduce((script, next) => next(script), [...prefixes, program].join(" "));
    expect(check(wrap("rm x")).reason, wrap("rm x")).toBe("command_denied");
    expect(check(wrap("ls x")).verdict, wrap("ls x")).not.toBe("deny");
  };
  const prefixes = fc.array(fc.constantFrom(...PREFIXES), { maxLength: 3 });
  fc.assert(fc.property(nestings, prefixes, holds), { seed: 1, numRuns: 1000 });
});

test("any text gets a verdict from the shell policy itself", () => {
  const check = shell(RULES);
  const pieces = [
    ..."\"'`\\(){}[]<>|&;$#!*=~ \n",
    "$(",
    "$((",
    "<<E",
    "sh -c ",
    "find ",
    "-exec ",
    "xargs ",
    "-I",
    "if ",
    "a",
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 40 }).map((each) => each.join(""));
  const judged = (text) => /^(command_|signature_required)/.test(check(text).reason);
  fc.assert(fc.property(texts, judged), { seed: 1, numRuns: 3000 });
});
