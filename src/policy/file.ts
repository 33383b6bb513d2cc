import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import { CallsealError, messageOf } from "../errors.js";
import { parseStrictJson } from "../verify/strict-json.js";
import type { Locate, Place } from "./problem.js";

const MAX_FILE_BYTES = 5_000_000;
const MAX_ALIAS_USES = 10_000;
const MAX_DEPTH = 100;
const TOO_DEEP = `it is nested more than ${MAX_DEPTH} deep`;
const DECOMPOSED =
  "a letter and its accent are separate characters (retype it, or use a \\u escape to keep them so)";
/** For the errors whose own words are about the library. */
const REWORDED: Partial<Record<Yaml.ErrorCode, string>> = {
  MULTIPLE_DOCS: "it has multiple documents, the second",
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

interface Fault {
  message: string;
  offset: number;
}

function readText(file: string): string {
  const stats = statSync(file);
  if (!stats.isFile()) throw new Error("it is not a file.");
  if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES} bytes.`);
  return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
}

/** The offset of the deepest part of `place` that is written in the file. */
function offsetOf(yaml: typeof Yaml, node: unknown, [step, ...rest]: Place): number | undefined {
  if (step === undefined) return undefined;
  if (yaml.isSeq(node)) {
    const item = node.items[step as number] as Yaml.Node | undefined;
    return offsetOf(yaml, item, rest) ?? item?.range?.[0];
  }
  if (!yaml.isMap(node)) return undefined;
  const pair = node.items.find(({ key }) => String(key) === step);
  return pair && (offsetOf(yaml, pair.value, rest) ?? (pair.key as Yaml.Node).range?.[0]);
}

/** The first thing that valid YAML may have and a policy may not, with its offset. */
function faultIn(yaml: typeof Yaml, document: Yaml.Document, text: string): Fault | undefined {
  let fault: Fault | undefined;
  let aliases = 0;
  function stopAt(node: unknown, message: string): symbol {
    fault = { message, offset: (node as Yaml.Node).range?.[0] ?? 0 };
    return yaml.visit.BREAK;
  }
  yaml.visit(document, (_key, node, path) => {
    if (yaml.isCollection(node) && path.filter(yaml.isCollection).length >= MAX_DEPTH)
      return stopAt(node, TOO_DEEP);
    if (yaml.isAlias(node)) {
      if (++aliases > MAX_ALIAS_USES) return stopAt(node, `it has more than ${MAX_ALIAS_USES} aliases`);
      if (path.some((outer) => yaml.isCollection(outer) && outer.anchor === node.source))
        return stopAt(node, "an alias is inside its own anchor");
    }
    // It would look the same as a model's text, and never equal it.
    const written = yaml.isScalar(node) ? text.slice(node.range?.[0], node.range?.[1]) : "";
    if (written !== written.normalize()) return stopAt(node, DECOMPOSED);
    // The library's own check of keys takes quadratic time.
    const keys = new Set<unknown>();
    for (const { key } of yaml.isMap<Yaml.Scalar>(node) ? node.items : []) {
      if (keys.has(key.value)) return stopAt(key, "keys must be unique");
      keys.add(key.value);
    }
    return undefined;
  });
  return fault;
}

function syntaxFault({ code, message, pos: [offset] }: Yaml.YAMLError, text: string): Fault {
  const line = text.slice(offset).split("\n", 1)[0] as string;
  const oddSpace = line.search(/[^\S \t]/);
  if (oddSpace >= 0)
    return { message: "a no-break or wide space stands for a plain one", offset: offset + oddSpace };
  return { message: REWORDED[code] ?? message, offset };
}

function parseFile(file: string): { content: unknown; locate: Locate } {
  const yaml = createRequire(import.meta.url)("yaml") as typeof Yaml;
  const lineCounter = new yaml.LineCounter();
  const [text, isJson] = [readText(file).replace(/\r\n?/g, "\n"), /\.json$/i.test(file)];
  // JSON is read as YAML too: JSON.parse gives no lines, and lets a repeated key replace the first.
  const document = yaml.parseDocument(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    uniqueKeys: false,
    stringKeys: true,
    schema: isJson ? "json" : "core",
  });
  const error = document.errors[0] ?? document.warnings[0];
  // This throws in JSON's own terms.
  if (error && isJson) parseStrictJson(text);
  const fault = error ? syntaxFault(error, text) : faultIn(yaml, document, text);
  if (fault) {
    const { line, col } = lineCounter.linePos(fault.offset);
    throw new Error(`${fault.message} at line ${line}, column ${col}.`);
  }
  if (document.contents === null) throw new Error("it is empty.");
  return {
    content: document.toJS({ maxAliasCount: MAX_ALIAS_USES }),
    locate: (place) => `${file}:${lineCounter.linePos(offsetOf(yaml, document.contents, place) ?? 0).line}`,
  };
}

export function readPolicyFile(file: string): { content: unknown; locate: Locate } {
  try {
    return parseFile(file);
  } catch (cause) {
    throw new CallsealError("invalid_policy", `Cannot read the policy ${file}: ${messageOf(cause)}`, {
      cause,
    });
  }
}
