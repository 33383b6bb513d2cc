import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { z } from "zod";
import { builtFile } from "../../built-file.js";
import { jobTool } from "../../langchain/tool/job-tool.js";
import { outsideRun } from "../../lazy.js";
import type { ToolPolicy } from "../../policy/index.js";
import { builtin, offsetField, pathField } from "../builtin.js";
import { fitting, page } from "../text.js";
import { inFolder, readWhole, withFile } from "./descriptors.js";
import { replaceOnce } from "./edit.js";
import { decodeFile, ENCODING_ADVICE, encodeFile, encodingField, encodingOf } from "./encoding.js";
import { locate, locateWritable } from "./locate.js";
import { replaceFile } from "./replace-file.js";

const MAX_QUERIED_FILES = 50;
const csvOptions = z
  .object({
    table: z.string().describe("Left out, the options are for every CSV file"),
    delimiter: z.string().length(1),
    skip_lines: z.int().min(0).max(1000).describe("The number of lines above the header"),
    force_header: z.boolean(),
    encoding: z.string(),
    decimal: z.enum([".", ","]),
    text_columns: z.array(z.string()).describe("Columns to keep as written"),
  })
  .partial();

function label(entry: Dirent): string {
  return entry.name + (entry.isDirectory() ? "/" : entry.isSymbolicLink() ? "@" : "");
}

export function fileTools(workspaceRoot: string): StructuredToolInterface[] {
  const reading: ToolPolicy = { risk: "read", paths: ["path"], workspaceRoot };
  const writing: ToolPolicy = { ...reading, risk: "write" };
  return [
    builtin({
      name: "read_file",
      description: "Reads a text file. A long file comes in pages, each ending with the next offset.",
      args: { path: pathField, offset: offsetField, encoding: encodingField },
      policy: reading,
      run: ({ path, offset, encoding }, call) =>
        withFile(locate(path, call.rule), async (file, size) => {
          const read = async (position: number, end: number): Promise<Buffer> => {
            const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(end - position), { position });
            return buffer.subarray(0, bytesRead);
          };
          if (encodingOf(await read(0, 3), encoding) === "utf-8")
            return page({ size, read }, offset, call, ENCODING_ADVICE);
          // Other encodings cannot be read from the middle. Their offsets count the text's UTF-8 bytes.
          const whole = await readWhole(locate(path, call.rule));
          const text = Buffer.from(decodeFile(whole, encoding, call.secrets.redactor).text);
          return page({ size: text.length, read: (start, end) => text.subarray(start, end) }, offset, call);
        }),
    }),
    builtin({
      name: "list_dir",
      description: "Lists one folder, sorted by name. Folders end in / and symbolic links in @.",
      args: { path: pathField.default("."), offset: offsetField },
      policy: reading,
      async run({ path, offset }, { rule, room }) {
        const all = await inFolder(locate(path, rule), (folder) => readdir(folder, { withFileTypes: true }));
        const { kept, more } = fitting(all.map(label).sort().slice(offset), room);
        return JSON.stringify({ entries: kept, ...(more && { nextOffset: offset + kept.length }) });
      },
    }),
    builtin({
      name: "write_file",
      description: "Creates a text file, with any missing folders, or replaces all of its content.",
      args: { path: pathField, content: z.string() },
      policy: writing,
      run: async ({ path, content }, { rule, signal }) =>
        `Wrote ${await replaceFile(locateWritable(path, rule), content, signal)} bytes.`,
    }),
    builtin({
      name: "edit_file",
      description: "Replaces one passage of a text file, and keeps its encoding. Read the file first.",
      args: {
        path: pathField,
        old_string: z.string().min(1).describe("The exact text to replace. It must occur only once"),
        new_string: z.string(),
        encoding: encodingField,
      },
      policy: writing,
      async run({ path, old_string, new_string, encoding: given }, { rule, signal, secrets }) {
        const location = locateWritable(path, rule);
        const bytes = await readWhole(location);
        const { text, encoding } = decodeFile(bytes, given, secrets.redactor);
        if (encoding !== "utf-8" && !encodeFile(text, encoding).equals(bytes))
          throw new Error(`This ${encoding} file cannot be written back byte for byte. It was not changed.`);
        secrets.vault.remember(location, text);
        const edited = replaceOnce(text, old_string, new_string, secrets.redactor);
        await replaceFile(location, encodeFile(edited, encoding), signal);
        return "Replaced the passage.";
      },
    }),
    builtin({
      name: "parse_csv",
      description: "Reads a CSV or TSV file as columns and rows of text. The first row is the header.",
      args: {
        path: pathField,
        offset: offsetField,
        limit: z.int().min(1).max(10_000).default(200).describe("The most rows to return"),
        delimiter: z.string().length(1).optional().describe("Detected when left out"),
        skip_lines: z.int().min(0).max(1000).default(0).describe("The number of lines above the header"),
        force_header: z.boolean().default(false).describe("Only if the header was wrongly taken for a title"),
        encoding: encodingField,
      },
      policy: reading,
      async run({ path, encoding, skip_lines: skipLines, force_header: forceHeader, ...request }, call) {
        const { readCsv } = await outsideRun(() => import("./csv.js"));
        const { rule, signal, room, secrets } = call;
        const { text } = decodeFile(await readWhole(locate(path, rule)), encoding, secrets.redactor);
        const table = await readCsv(text.replace(/^\uFEFF/, ""), {
          ...request,
          skipLines,
          forceHeader,
          signal,
        });
        const rows = fitting(table.rows, room).kept;
        const nextOffset = request.offset + rows.length;
        return JSON.stringify({ ...table, rows, ...(nextOffset < table.totalRows && { nextOffset }) });
      },
    }),
    jobTool(
      {
        name: "query_sql",
        description:
          "Runs one SELECT on a SQLite file, on CSV files, or on both. Use it to total, group or join a CSV: " +
          "sales-2024.csv is the table sales_2024. Heed a result's csvNotes. " +
          "See a database's tables with: SELECT sql FROM sqlite_schema",
        schema: z.object({
          path: z
            .union([pathField, z.array(pathField).min(1).max(MAX_QUERIED_FILES)])
            .describe("One file, or a list of CSV files and at most one database"),
          sql: z.string(),
          params: z
            .array(z.union([z.string(), z.number(), z.null()]))
            .default([])
            .describe("A value for each ?"),
          csv: z.array(csvOptions).optional().describe("Only when an error or a note calls for it"),
        }),
        policy: reading,
      },
      {
        kind: "module",
        // Found on first use, so that the other tools work in a bundle that has no such file.
        get file(): string {
          return builtFile("tools/files/query-sql.js");
        },
        stateless: true,
      },
    ),
  ];
}
