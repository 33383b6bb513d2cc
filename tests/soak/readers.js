// Each reader of outside text, behind the public API. `read(text)` gives "ok" or the words of the refusal.
// A limit is `[size, read of that size, refusal, how many times the size is far past it]`.
// `frames` are texts with a hole, and `pieces` are what generated input fills the hole with.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { CallsealError, createSeal } from "callseal";
import { readTrace } from "callseal/verify";
import { z } from "zod";
import { codeOf } from "./payer.js";

const words = (text) => text.split(" ");
const nest = (open, inner, close, depth) => open.repeat(depth) + inner + close.repeat(depth);
const numbered = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const filled = (frame, size) => frame.replace("…", () => "a".repeat(size - frame.length + 1));
const JSON_PIECES = [
  ...'{}[]",:\\ \n\r-.e01a\0é',
  ...words('"a": "a", {"a": [1, \\u00 \\" \ud83d true null 1e9'),
];

function refusalOf(work) {
  try {
    work();
    return "ok";
  } catch (error) {
    if (error instanceof CallsealError) return `${error.code}: ${error.message}`;
    throw error;
  }
}

function checker(folder, tools) {
  const seal = createSeal({
    home: join(folder, "home"),
    policy: { workspaceRoot: join(folder, "work"), tools },
  });
  return (name, args) => {
    const { verdict, reason, message } = seal.check(name, args);
    // This is the answer to an exception inside the policy.
    if (/could not be read/.test(message)) throw new Error(message);
    return verdict === "deny" ? `${reason}: ${message}` : "ok";
  };
}

function repair(folder) {
  const seal = createSeal({ home: join(folder, "home"), policy: { tools: { note: { risk: "read" } } } });
  const schema = z.object({ a: z.any().optional() });
  const node = seal.toolNode([tool(() => "noted", { name: "note", description: "Notes.", schema })]);
  async function read(args) {
    const message = new AIMessage({ content: "", invalid_tool_calls: [{ id: "1", name: "note", args }] });
    const [reply] = await node([message], {});
    if (codeOf(reply) === "gate_unavailable") throw new Error(reply.content);
    return codeOf(reply) === "ok" ? "ok" : `${codeOf(reply)}: ${reply.content}`;
  }
  return {
    read,
    size: 1_000_000,
    frames: [
      "…",
      "{…}",
      "{a: …}",
      "{a: [… 1]}",
      "{'a': '…'}",
      '{"a": "…"}',
      "…{}",
      "{}…",
      "note(…)",
      "```…{}```",
    ],
    pieces: [...JSON_PIECES, ..."'()=#", ...words("/* */ // ``` a: True note( 1234567890123456"), "# "],
    limits: {
      "size of a call": [1_000_000, (size) => read(filled('{"a":"…"}', size)), /input_too_large/],
      "size of a repaired call": [
        1_000_000,
        (size) => read(`{a:[${"1,".repeat(size / 2 - 4)}]}`),
        /too long to repair/,
      ],
      "depth of a call": [64, (depth) => read(`{a:${nest("[", "1", "]", depth - 1)}}`), /nested more than/],
    },
  };
}

function shell(folder) {
  const commands = { "git push --force": "deny", "rm -rf": "deny", "*": "allow" };
  const check = checker(folder, { sh: { risk: "write", command: "command", commands } });
  const read = (command) => check("sh", { command });
  const complex = /invalid_command.*(nests too deeply|over \d+)/;
  return {
    read,
    size: 100_000,
    frames: [
      "…",
      "echo …",
      'echo "…"',
      `echo \${…}`,
      "echo $((…))",
      "[[ … ]]",
      "cat <<E\n…\nE",
      "a=(…)",
      "git …",
      "eval …",
      "bash -c '…'",
      "find …",
      "xargs …",
    ],
    pieces: [
      ..."$(){}[]<>|&;'\"`\\ \n#*?!~=,-a/1",
      ...words("$( ${ $(( $[ <( (( [[ ]] )) @( $' {a, ${a:- ${a/ a[ a=( a() && .. <<E <<< -a a= $a"),
      ...[
        "eval",
        "env",
        "sudo",
        "xargs",
        "watch",
        "time",
        "!",
        "{",
        "find -exec",
        "if a; then",
        "case a in",
        "a)",
        "coproc",
        "function a",
        "sh -c",
        "a",
      ].map((each) => `${each} `),
    ],
    limits: {
      "length of a command": [100_000, (size) => read(filled("echo …", size)), /at most 100000 characters/],
      redirections: [1000, (count) => read(`ls${">a".repeat(count)}`), complex, 40],
      substitutions: [2000, (count) => read(`ls ${"$(a)".repeat(count)}`), complex, 10],
      "nested scripts": [32, (depth) => read(nest("$(", "ls", ")", depth - 1)), complex],
      wrappers: [32, (depth) => read(`${"env ".repeat(depth - 1)}ls`), complex, 700],
      // A group is three levels: its statement, itself and its list.
      "levels of syntax": [80, (depth) => read(nest("{ ", "ls", "; }", depth)), complex, 200],
    },
  };
}

function conditions(folder) {
  const tests = [
    { pattern: "(a+)+b" },
    { pattern: "[a-z]*[a-z.]*@.*" },
    { glob: ["**/a*/**/*a*b", "*.{a,b}"] },
    { not: { glob: "*.env" }, maxLength: 600_000 },
  ];
  const check = checker(folder, {
    ...Object.fromEntries(
      tests.map((value, index) => [index, { risk: "read", allow: { "in.value": value } }]),
    ),
    open: { risk: "read", paths: ["path"] },
    fetch: { risk: "network", urls: ["url"], allowedDomains: ["*.example.com"] },
    "any_*": { risk: "read" },
  });
  const open = (path) => check("open", { path });
  const fetch = (url) => check("fetch", { url });
  function read(text) {
    const results = [open(text), fetch(text), check(text, {})];
    for (const index of tests.keys())
      results.push(check(String(index), { in: [{ value: index % 2 ? text.split(",") : text }] }));
    return results.find((result) => result !== "ok") ?? "ok";
  }
  return {
    read,
    size: 1_000_000,
    frames: ["…", "…b", "a/…", "https://…", "https://a.example.com/…"],
    pieces: [..."ab/.,@%:\\\n\0é😀", ...words("../ %2e xn-- .env aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa")],
    limits: {
      "length of a path": [
        4096,
        (size) => open(`${"a".repeat(99)}/`.repeat(size / 100)),
        /invalid_path.*too long/,
      ],
      "parts of a path": [256, (count) => open(`${"a/".repeat(count - 1)}a`), /invalid_path.*too long/],
      "paths in a call": [10_000, (count) => open(numbered(count, String)), /more than 10000/],
      "length of a URL": [32_768, (size) => fetch(filled("https://a.example.com/…", size)), /at most 32768/],
      "length of a tool's name": [256, (size) => check(filled("any_…", size), {}), /no_policy/],
    },
  };
}

function traces() {
  const read = (text) =>
    refusalOf(() => {
      const trace = readTrace(text);
      return [trace.summary(), trace.redacted()];
    });
  return {
    read,
    size: 2_000_000,
    frames: ["…", "{…}", '{"events":[…1]}', '{"id":"…"}', '{"…":1}', '{"a":…}', '{"events":[{"kind":"…"}]}'],
    pieces: [...JSON_PIECES, "{},", '{"kind":"finding"},'],
    limits: {
      "size of a trace": [8 * 2 ** 20, (size) => read(filled('{"id":"…"}', size)), /too_large/, 10],
      "depth of a trace": [1000, (depth) => read(nest('{"a":', "1", "}", depth)), /nested more than 1000/],
    },
  };
}

function policyFiles(folder) {
  const policy = join(folder, "policy.yaml");
  function read(text) {
    writeFileSync(policy, text);
    return refusalOf(() => createSeal({ home: join(folder, "home"), policy }));
  }
  const condition = (tests) => `tools: {a: {risk: read, allow: {b: ${tests}}}}`;
  return {
    read,
    size: 20_000,
    frames: [
      "…",
      "tools:\n  …",
      "tools: {…}",
      condition("…"),
      condition("{glob: '…'}"),
      condition("{pattern: '…'}"),
      "tools: {'…': {risk: read}}",
    ],
    pieces: [
      ..."{}[]():,'\"#*|>?!\\ \n\ta",
      "- ",
      "a: ",
      "&a ",
      "*a ",
      "<<: ",
      "{not: ",
      "\n  ",
      "---\n",
      "**/",
      "{a,",
      "!!",
    ],
    limits: {
      "size of a policy": [
        5_000_000,
        (size) => read(filled("tools: {} #…", size)),
        /larger than 5000000/,
        10,
      ],
      "tools in a policy": [
        5000,
        (count) => read(`tools:\n${numbered(count, (index) => `  t${index}: {risk: read}\n`).join("")}`),
        /larger than/,
        100,
      ],
      "uses of an alias": [
        9_999,
        (count) => read(`capabilities: [&a a${", *a".repeat(count)}]`),
        /more than 10000 aliases/,
        5,
      ],
      "depth of a policy": [
        95,
        (depth) => read(condition(nest("{not: ", "{max: 1}", "}", depth))),
        /nested more than 100/,
      ],
    },
  };
}

export const READERS = { repair, shell, conditions, traces, "policy files": policyFiles };
