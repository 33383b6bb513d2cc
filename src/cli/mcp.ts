import { createInterface } from "node:readline";
import { Lock } from "../mcp/lock.js";
import type { Change } from "../mcp/pins.js";
import { resolveHome } from "../store/home.js";
import { canonicalJson } from "../verify/canonical.js";
import { printable, printableJson } from "../visible.js";

const FIELDS = ["description", "inputSchema", "annotations"] as const;

/** Nothing is cut short: the end of a description is where an instruction would hide. */
function describe({ name, before, after }: Change): string {
  const title = printable(name, name.length);
  if (!after) return `removed ${title}`;
  const lines = FIELDS.flatMap((field) => {
    const [old, current] = [before, after].map((tool) => tool && printableJson(canonicalJson(tool[field])));
    return old === current ? [] : [...(old ? [`  - ${field}: ${old}`] : []), `  + ${field}: ${current}`];
  });
  return [`${before ? "changed" : "new"} ${title}`, ...lines].join("\n");
}

async function agrees(): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  process.stdout.write("Accept these changes? [y/N] ");
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(value.trim());
}

export async function accept(options: { lock?: string; home?: string; yes?: boolean }): Promise<void> {
  const lock = new Lock(options.lock, resolveHome(options.home));
  const review = lock.review();
  if (review.changes.length === 0) return console.log("Nothing is waiting to be accepted.");
  const source = review.source === "file" ? "The lock file differs" : "The servers' tools differ";
  console.log(
    [`${source} from what was accepted on this machine.`, ...review.changes.map(describe)].join("\n\n"),
  );
  if (!options.yes && !(await agrees())) {
    throw new Error("Nothing was accepted. To accept, answer y in a terminal, or pass --yes.");
  }
  review.accept();
  console.log(`\nPinned in ${printable(lock.file)}. Restart your agent to use the tools.`);
}
