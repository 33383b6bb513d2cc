// A provider defines some tools that run on our side, such as Anthropic's text editor. The model follows the provider's
// documentation and never sees the client's schema, which names some arguments otherwise and lacks others.
import { isDeepStrictEqual } from "node:util";
import { isPlainObject } from "../../gate/check/arguments.js";
import { invalidArguments, problemsWith } from "./schema-errors.js";
import { inputSchemaOf } from "./with-policy.js";

type Args = Record<string, unknown>;

interface Differences {
  /** The argument that holds the others, if one does. */
  within?: string;
  /** By command or action: the provider's name for an argument, and the client's. */
  renamed?: Record<string, [documented: string, client: string]>;
  /** By command: what it means to leave out an argument that the client requires. */
  defaults?: Record<string, Args>;
  /** The provider sends null for these where the client wants them left out. */
  nullable?: string[];
  /** The schemas of arguments that the client would drop. */
  dropped?: Record<string, object>;
}

const TEXT = { type: "string" };
const DELETES = { str_replace: { new_str: "" } };

/** By the type in the provider's definition, less its date. */
const DIFFERENCES = new Map(
  Object.entries<Differences>({
    text_editor: { renamed: { insert: ["insert_text", "new_str"] }, defaults: DELETES },
    memory: { defaults: DELETES, dropped: { view_range: { type: "array", items: { type: "integer" } } } },
    computer: {
      renamed: {
        key: ["text", "key"],
        hold_key: ["text", "key"],
        left_click_drag: ["coordinate", "end_coordinate"],
      },
      // On a click or a scroll, `text` or `key` is the key to hold down.
      dropped: { text: TEXT, key: TEXT, duration: { type: "number" } },
    },
    computer_use_preview: {
      within: "action",
      nullable: ["keys"],
      dropped: { keys: { type: "array", items: TEXT } },
    },
    shell: { nullable: ["timeout_ms", "max_output_length"] },
    local_shell: { nullable: ["timeout_ms", "user", "working_directory"] },
  }),
);

interface Tool {
  schema: object;
  extras?: Args;
}

function differencesOf({ extras }: Tool): Differences | undefined {
  const { type } = Object(extras?.providerToolDefinition);
  return typeof type === "string" ? DIFFERENCES.get(type.replace(/_\d{8}$/, "")) : undefined;
}

function change(args: unknown, within: string | undefined, changed: (own: Args) => Args): unknown {
  if (!isPlainObject(args)) return args;
  return within ? { ...args, [within]: change(args[within], undefined, changed) } : changed(args);
}

/** The arguments under the client's names, which are those that the tool's code and the policy know. */
export function inClientTerms(tool: Tool, args: unknown): unknown {
  const differences = differencesOf(tool);
  if (!differences) return args;
  const { within, renamed = {}, defaults = {}, nullable = [] } = differences;
  return change(args, within, (given) => {
    const command = given.command ?? given.action;
    const ofCommand = <Value>(table: Record<string, Value>): Value | undefined =>
      typeof command === "string" && Object.hasOwn(table, command) ? table[command] : undefined;
    const own = { ...ofCommand(defaults), ...given };
    for (const name of nullable) if (own[name] === null) delete own[name];
    const [documented, client] = ofCommand(renamed) ?? [];
    if (!documented || !client || !(documented in own)) return own;
    const { [documented]: value, ...others } = own;
    // Two different values for one argument are left for the schema to judge.
    return client in own && !isDeepStrictEqual(own[client], value) ? own : { ...others, [client]: value };
  });
}

function schemaOfDropped({ within, dropped }: Differences): object {
  return within ? { properties: { [within]: { properties: dropped } } } : { properties: dropped };
}

const widened = new WeakMap<object, object>();

/** All that a tool accepts, as JSON Schema. */
export function acceptedBy(tool: Tool): object {
  const [own, differences] = [inputSchemaOf(tool.schema), differencesOf(tool)];
  if (!differences?.dropped) return own;
  if (!widened.has(own)) widened.set(own, { ...own, allOf: [schemaOfDropped(differences)] });
  return widened.get(own) as object;
}

/** Puts back the documented arguments that the client's schema dropped, so that they are judged and reach the tool. */
export function withDropped(tool: Tool, given: unknown, parsed: unknown): unknown {
  const differences = differencesOf(tool);
  if (!differences?.dropped) return parsed;
  const problems = problemsWith(given, schemaOfDropped(differences));
  if (problems.length > 0) throw invalidArguments(problems);
  const { within, dropped } = differences;
  const sent = Object.entries((within ? (given as Args)[within] : given) as Args);
  const lost = sent.filter(([name]) => Object.hasOwn(dropped, name));
  return change(parsed, within, (own) => ({ ...Object.fromEntries(lost), ...own }));
}
