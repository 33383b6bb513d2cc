// A reading aid for calls that edit or write a file. The exact arguments are what is signed.
import type { ComponentChild, VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { FileState, RequestView } from "../../service/approvals/views.js";
import type { Json, JsonObject } from "../../verify/canonical.js";
import { counted, Notice, type Statement } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { drawDiff } from "./diff.js";
import { drawFolded, LINE_COST, type Pieces, spend } from "./fold.js";

/** Some thousands of changed lines. */
const FIRST_VIEW = 600_000;
/** For all of a request's edits together. */
const MAX_DIFF_MS = 300;
const PATH = /^(path|file|file_?(path|name)|target_?file)$/i;
const CONTENT = /^(contents?|text|data|file_?text)$/i;
const OLD_TEXT = /^old_?(str|string|text|content)$/i;
const WRITES_WHOLE_FILE = /(^|[_.])write(_?file)?$/i;
const MAY_WRITE = /write|save|create_?file|put_?file/i;

interface Edit {
  paths: string[];
  label: string;
  before: string;
  after: string;
}

function textsNamed(pattern: RegExp, fields: JsonObject): [name: string, text: string][] {
  return Object.entries(fields).filter(
    (entry): entry is [string, string] => pattern.test(entry[0]) && typeof entry[1] === "string",
  );
}

/** All of them, since a page cannot tell which of two the tool reads. */
const pathsIn = (fields: JsonObject): string[] => textsNamed(PATH, fields).map(([, path]) => path);

/** Pairs such as old_string and new_string, or oldText and newText. */
function editsIn(value: Json, prefix: string, outerPaths: string[]): Edit[] {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return [];
  const paths = [...new Set([...outerPaths, ...pathsIn(value)])];
  return textsNamed(OLD_TEXT, value).flatMap(([name, before]) => {
    const twin = `new${name.slice(3)}`;
    const after = value[twin];
    const reach = value.replace_all === true || value.replaceAll === true ? ", at every match" : "";
    return typeof after === "string"
      ? [{ paths, label: `${prefix}${name} → ${twin}${reach}`, before, after }]
      : [];
  });
}

function editsOf(args: JsonObject): Edit[] {
  const paths = pathsIn(args);
  const listed = Object.entries(args).flatMap(([name, items]) =>
    Array.isArray(items) ? items.flatMap((item, index) => editsIn(item, `${name}[${index}].`, paths)) : [],
  );
  return [...editsIn(args, "", []), ...listed];
}

function drawEdits(edits: Edit[]): ComponentChild {
  const deadline = Date.now() + MAX_DIFF_MS;
  const draw: Pieces["draw"] = (at, budget) => {
    const { paths, label, before, after } = edits[at] as Edit;
    budget.left -= LINE_COST * 2;
    const room = at + 1 < edits.length ? Math.ceil(budget.left / 2) : budget.left;
    const drawn = (
      <div class="diff">
        <div class="diff-label">
          {paths.map((path) => (
            <strong key={path}>
              <Text value={path} />
            </strong>
          ))}
          <Text value={label} />
        </div>
        {spend(budget, room, (share) => drawDiff(before, after, deadline, share))}
      </div>
    );
    return [drawn, at + 1];
  };
  return drawFolded({ unit: "edit", length: edits.length, draw }, { left: FIRST_VIEW });
}

function effectOfWrite(tool: string, file: FileState | undefined): Statement {
  const caution = { tone: "caution", icon: "warning" } as const;
  if (!file) {
    const children = "callseal cannot tell whether this file exists. If it does, its content may be lost.";
    return { ...caution, title: "May replace a file", children };
  }
  if (file.bytes === undefined) {
    const children = "No such file existed when the agent asked.";
    return { tone: "neutral", icon: "check", title: "Creates a file", children };
  }
  const held = `It held ${counted(file.bytes, "byte")} when the agent asked.`;
  return WRITES_WHOLE_FILE.test(tool)
    ? { ...caution, title: "Replaces a file", children: `${held} All of that will be lost.` }
    : { ...caution, title: "Writes to a file that exists", children: `${held} The tool may replace that.` };
}

function drawWrites({ intent: { tool, args }, files = [] }: RequestView): VNode[] {
  if (textsNamed(CONTENT, args).length === 0) return [];
  return Object.entries(args).flatMap(([name, path]) => {
    const file = files.find(({ argument }) => argument === name);
    if (typeof path !== "string" || !(file || (PATH.test(name) && MAY_WRITE.test(tool)))) return [];
    const { children, ...effect } = effectOfWrite(tool, file);
    return (
      <Notice key={name} {...effect}>
        <span class="file-name">
          <Text value={path} />
        </span>
        {children}
      </Notice>
    );
  });
}

/** What a call does to files, if it edits or writes any. */
export function FileChanges({ request }: { request: RequestView }): VNode | null {
  // A request's arguments never change.
  return useMemo(() => {
    const edits = editsOf(request.intent.args);
    const writes = drawWrites(request);
    if (edits.length + writes.length === 0) return null;
    return (
      <section key={request.id} class="file-changes" aria-label="Changes">
        <h2>Changes</h2>
        {writes}
        {drawEdits(edits)}
      </section>
    );
  }, [request.id]);
}
