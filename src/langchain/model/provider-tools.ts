// A tool that the provider runs on its own servers skips the gate, and so does what it reads.
import { Runnable } from "@langchain/core/runnables";
import type { CompiledPolicy } from "../../policy/index.js";
import { printable } from "../../visible.js";

/** Types of tool whose calls come back to the application. Anthropic's end in a date. */
const CLIENT_TYPE =
  /^(?:function|custom|namespace|apply_patch|local_shell|shell|computer|computer_use_preview|(?:bash|computer|memory|text_editor)_\d{8})$/;
/** The same for Gemini and Bedrock, where a tool is an object with a key for each kind. */
const CLIENT_KEY = /^(?:function_?declarations|computer_?use|toolSpec|cachePoint)$/i;
const SCHEMA_KEYS = ["schema", "input_schema", "parameters"];
/** These bring nothing into the conversation but the model's own work, or the application's tools. */
const READS_NOTHING = /^(?:tool_search|image_generation)/;
const SEARCHING_MODEL =
  /(?:^|\/)(?:sonar\b|compound-(?:beta|mini))|groq\/compound|-search-(?:preview|api)|deep-research|:online\b/i;
/** Settings that turn on a search or a connector, with no entry among the tools. */
const SEARCH_SETTINGS = [
  "web_search_options",
  "search_parameters",
  "enable_search",
  "mcp_servers",
  "data_sources",
  "connectors",
];

/** Undefined for a tool whose calls come back to us. A tool of an unknown kind counts as the provider's. */
function providerToolName(tool: object): string | undefined {
  if (Runnable.isRunnable(tool)) return undefined;
  const { name, type, environment } = Object(tool);
  if (type === "shell" && /^container/.test(environment?.type)) return type;
  if (type ? CLIENT_TYPE.test(type) : SCHEMA_KEYS.some((key) => key in Object(tool))) return undefined;
  const kinds = Object.keys(Object(tool)).filter((key) => !CLIENT_KEY.test(key));
  return name ?? type ?? (kinds.join("+") || undefined);
}

function readsAtProvider(tool: object): boolean {
  const name = providerToolName(tool);
  return name !== undefined && !READS_NOTHING.test(name);
}

const listOf = (value: unknown): object[] => (Array.isArray(value) ? value : []);

function isOn(setting: unknown): boolean {
  return Array.isArray(setting) ? setting.length > 0 : Boolean(setting) && Object(setting).mode !== "off";
}

/** Whether a request with these parameters, or call options, lets the provider read something for the model. */
export function letsProviderRead(parameters: unknown): boolean {
  if (!parameters) return false;
  const given = Object(parameters);
  return (
    listOf(given.tools).some(readsAtProvider) ||
    (typeof given.model === "string" && SEARCHING_MODEL.test(given.model)) ||
    SEARCH_SETTINGS.some((name) => name in given && isOn(given[name])) ||
    listOf(given.plugins).some((plugin) => Object(plugin).id === "web") ||
    letsProviderRead(given.toolConfig) ||
    letsProviderRead(given.additionalModelRequestFields)
  );
}

/** Makes a filter for the tools offered to the model. A provider's own tool skips the gate, so it must need none. */
export function providerToolFilter(policy: CompiledPolicy): (tool: object) => boolean {
  const reported = new Set<string>();
  return (tool) => {
    const name = providerToolName(tool);
    if (name === undefined || policy.rule(name)?.unconditional) return true;
    if (!reported.has(name)) {
      reported.add(name);
      process.stderr.write(
        `callseal: "${printable(name)}" runs at the provider, where no call can be checked, so it is withheld. ` +
          'To offer it anyway, give it the policy { risk: "read" }.\n',
      );
    }
    return false;
  };
}
