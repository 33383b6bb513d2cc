import type { StructuredToolInterface } from "@langchain/core/tools";
import { type BuiltinToolsOptions, builtinTools } from "../tools/builtin-tools.js";
import { type CrewAgent, invalid } from "./options.js";

type Changes = Partial<Omit<CrewAgent, "tools">>;
type InWorkspace = Changes & { workspaceRoot: string };
type OnTheWeb = Changes & Pick<BuiltinToolsOptions, "allowedDomains" | "privateHosts" | "searchUrl">;

function only(names: string[], reach: BuiltinToolsOptions): StructuredToolInterface[] {
  return builtinTools({ ...reach, dangerous: true }).filter(({ name }) => names.includes(name));
}

function inWorkspace(options: InWorkspace | undefined, names: string[], agent: CrewAgent): CrewAgent {
  if (!options?.workspaceRoot) throw invalid(`The ${agent.role.toLowerCase()} needs a workspaceRoot.`);
  const { workspaceRoot, ...changes } = options;
  return { ...agent, tools: only(["read_file", "list_dir", ...names], { workspaceRoot }), ...changes };
}

/** Reads files in one folder, queries its CSV files and SQLite databases, and calculates. */
export function analyst(options: InWorkspace): CrewAgent {
  return inWorkspace(options, ["calculate", "parse_csv", "query_sql"], {
    role: "Data analyst",
    goal: "Answer questions with figures taken from the data.",
    backstory: "You calculate with tools, name the source of each figure, and say what the data cannot show.",
  });
}

/** Reads and changes files in one folder, and runs commands there in the sandbox. */
export function coder(options: InWorkspace): CrewAgent {
  return inWorkspace(options, ["write_file", "edit_file", "execute"], {
    role: "Coder",
    goal: "Make the smallest change that does the job, and test it.",
    backstory: "You read code before you change it, and report what you ran and what failed.",
  });
}

/** Reads files in one folder. */
export function codeReviewer(options: InWorkspace): CrewAgent {
  return inWorkspace(options, [], {
    role: "Code reviewer",
    goal: "Find the faults that matter, the worst first.",
    backstory: "For each fault you give the file, the line and an input that shows it.",
  });
}

/** Reads the listed sites and searches. It has no file tool, so it cannot put a file in a URL. */
export function researcher(options: OnTheWeb): CrewAgent {
  const { allowedDomains, privateHosts, searchUrl, ...changes } = options ?? {};
  const fetches = Boolean(allowedDomains?.length || privateHosts?.length);
  if (!fetches && !searchUrl)
    throw invalid("The researcher needs allowedDomains, privateHosts or a searchUrl.");
  // Neither tool uses the root that builtinTools asks for.
  const reach = { workspaceRoot: ".", allowedDomains, privateHosts, searchUrl };
  return {
    role: "Researcher",
    goal: "Find out what reliable sources say.",
    backstory: "You give the address of each source, and keep what you read apart from what you infer.",
    tools: only(fetches ? ["fetch_url", "web_search"] : ["web_search"], reach),
    ...changes,
  };
}
