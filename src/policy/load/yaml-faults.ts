// What is wrong with a policy file's text, before its content is looked at.
import type * as Yaml from "yaml";

export const MAX_ALIAS_USES = 10_000;
const MAX_DEPTH = 100;
const TOO_DEEP = `it is nested more than ${MAX_DEPTH} deep`;
const DECOMPOSED =
  "a letter and its accent are separate characters (retype it, or use a \\u escape to keep them so)";
/** For the errors whose own words are about the library. */
const REWORDED: Partial<Record<Yaml.ErrorCode, string>> = {
  MULTIPLE_DOCS: "it has multiple documents, the second",
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

interface YamlFault {
  message: string;
  offset: number;
}

/** The first thing that valid YAML may have and a policy may not, with its offset. */
export function faultIn(yaml: typeof Yaml, document: Yaml.Document, text: string): YamlFault | undefined {
  let fault: YamlFault | undefined;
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

export function syntaxFault({ code, message, pos: [offset] }: Yaml.YAMLError, text: string): YamlFault {
  const line = text.slice(offset).split("\n", 1)[0] as string;
  const oddSpace = line.search(/[^\S \t]/);
  if (oddSpace >= 0)
    return { message: "a no-break or wide space stands for a plain one", offset: offset + oddSpace };
  return { message: REWORDED[code] ?? message, offset };
}
