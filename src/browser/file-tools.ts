import { basename } from "node:path";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { CallsealError } from "../errors.js";
import { builtin, pathField } from "../tools/builtin.js";
import { withFile } from "../tools/files/descriptors.js";
import { locate } from "../tools/files/locate.js";
import { download } from "../tools/web/download.js";
import { elementFields, type Reach, urlField } from "./page-tools.js";
import type { Tab } from "./tab.js";

const MAX_UPLOAD_BYTES = 25_000_000;

export function transferTools(tab: Tab, reach: Reach, workspaceRoot: string): StructuredToolInterface[] {
  const policy = { risk: "write", paths: ["path"], workspaceRoot, ...reach } as const;
  return [
    builtin({
      name: "browser_upload",
      description: "Puts a file from the workspace in a file field, and reads the page.",
      args: { ...elementFields, path: pathField },
      // The page can read the file at once, before any form is submitted.
      policy: { ...policy, afterUntrusted: "passkey" },
      async run({ path, ...element }, call) {
        const buffer = await withFile(locate(path, call.rule), (file, size) => {
          if (size <= MAX_UPLOAD_BYTES) return file.readFile();
          throw new CallsealError("too_large", `The file is larger than ${MAX_UPLOAD_BYTES} bytes.`);
        });
        return tab.act(element, { kind: "upload", file: { name: basename(path), buffer } }, call);
      },
    }),
    builtin({
      name: "browser_download",
      description:
        "Saves a URL in the workspace, using the browser's cookies. Replaces any file at that path.",
      args: { url: urlField, path: pathField },
      policy: { ...policy, timeoutMs: 300_000 },
      async run({ url, path }, call) {
        const cookie = await tab.cookiesFor(url);
        return download(url, path, call, cookie ? { cookie } : {});
      },
    }),
  ];
}
