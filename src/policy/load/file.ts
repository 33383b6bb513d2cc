import { readFileSync, statSync } from "node:fs";
import { LRUCache } from "lru-cache";
import type * as Yaml from "yaml";
import packages from "#packages";
import { CallsealError, messageOf } from "../../errors.js";
import { parseStrictJson } from "../../verify/strict-json.js";
import type { KeyPath, Locate } from "./problem.js";
import { faultIn, MAX_ALIAS_USES, syntaxFault } from "./yaml-faults.js";

const MAX_FILE_BYTES = 5_000_000;

interface PolicyFile {
  content: unknown;
  locate: Locate;
}

/** A server may make a seal for each request. The file is read each time, and parsed when its text has changed. */
const parsed = new LRUCache<string, PolicyFile & { text: string }>({ max: 16 });

function readText(file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new Error("there is no such file.");
  if (!stats.isFile()) throw new Error("it is not a file.");
  if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES} bytes.`);
  return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
}

/** The offset of the deepest part of `keyPath` that is written in the file. */
function offsetOf(yaml: typeof Yaml, node: unknown, [step, ...rest]: KeyPath): number | undefined {
  if (step === undefined) return undefined;
  if (yaml.isSeq(node)) {
    const item = node.items[step as number] as Yaml.Node | undefined;
    return offsetOf(yaml, item, rest) ?? item?.range?.[0];
  }
  if (!yaml.isMap(node)) return undefined;
  const pair = node.items.find(({ key }) => String(key) === step);
  return pair && (offsetOf(yaml, pair.value, rest) ?? (pair.key as Yaml.Node).range?.[0]);
}

function parseFile(file: string, text: string): PolicyFile {
  const yaml = packages.yaml();
  const lineCounter = new yaml.LineCounter();
  const isJson = /\.json$/i.test(file);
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
    locate: (keyPath) =>
      `${file}:${lineCounter.linePos(offsetOf(yaml, document.contents, keyPath) ?? 0).line}`,
  };
}

export function readPolicyFile(file: string): PolicyFile {
  try {
    const text = readText(file).replace(/\r\n?/g, "\n");
    const known = parsed.get(file);
    const current = known?.text === text ? known : { ...parseFile(file, text), text };
    parsed.set(file, current);
    return { content: structuredClone(current.content), locate: current.locate };
  } catch (cause) {
    throw new CallsealError("invalid_policy", `Cannot read the policy ${file}: ${messageOf(cause)}`, {
      cause,
    });
  }
}
