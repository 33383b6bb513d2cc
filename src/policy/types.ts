import type { Budget } from "./budget.js";

/** From least to most dangerous, the order that `maxRisk` uses. */
export const RISKS = ["read", "network", "write", "code_exec", "destructive"] as const;
export const APPROVALS = ["none", "agent", "confirm", "passkey"] as const;
export const VERDICTS = ["allow", "agent", "confirm", "passkey", "deny"] as const;
export const AFTER_UNTRUSTED = ["allow", "passkey", "deny"] as const;
export const RUNNERS = ["inProcess", "process", "sandbox", "container", "external"] as const;

export const MAX_APPROVERS = 100;
export const MAX_RETRIES = 10;
export const MAX_GRANT = { calls: 100_000, minutes: 24 * 60 };

export type Risk = (typeof RISKS)[number];

export function exceeds(risk: Risk, ceiling: Risk | undefined): boolean {
  return ceiling !== undefined && RISKS.indexOf(risk) > RISKS.indexOf(ceiling);
}

export type Approval = (typeof APPROVALS)[number];
/** The call runs, runs once the agent's key signs, once its user confirms, once a person signs, or does not run. */
export type Verdict = (typeof VERDICTS)[number];
export const asksPerson = (verdict: Verdict): verdict is "confirm" | "passkey" =>
  verdict === "confirm" || verdict === "passkey";
export const isStricter = (verdict: Verdict, than: Verdict): boolean =>
  VERDICTS.indexOf(verdict) > VERDICTS.indexOf(than);
export type AfterUntrusted = (typeof AFTER_UNTRUSTED)[number];
export type Runner = (typeof RUNNERS)[number];
/** An ordinary function, an `isolatedTool`, or a built-in tool that starts a program. */
export type ToolKind = "closure" | "module" | "command";

/** Tests on one value, all of which must hold. A list passes when each of its items does. */
export interface Tests {
  /** A number, at least this. */
  min?: number;
  /** A number, at most this. If it is positive and there is no `min`, at least 0 too. */
  max?: number;
  /** Exactly one of these values. */
  oneOf?: readonly (string | number | boolean | null)[];
  /** Text that matches this glob, or one of these. */
  glob?: string | readonly string[];
  /** Text that this regular expression matches from start to end. */
  pattern?: string;
  /** Text of at most this many characters, or a list of at most this many items. */
  maxLength?: number;
  /** A value of the right type that fails these tests. */
  not?: Tests;
}

// biome-ignore lint/suspicious/noExplicitAny: only the policy's author knows the tool's argument types
type Argument = any;

/** Each name that reaches into `Value`, such as `"items.price"` or `"tags.*"`. Past four levels, any name does. */
export type ArgumentName<Value, Depth extends 0[] = []> = unknown extends Value
  ? string
  : Depth["length"] extends 4
    ? string
    : Value extends readonly (infer Item)[]
      ? "*" | `*.${ArgumentName<Item, [...Depth, 0]>}` | ArgumentName<Item, [...Depth, 0]>
      : Value extends object
        ? {
            [Key in keyof Value & string]: Key | `${Key}.${ArgumentName<Value[Key], [...Depth, 0]>}`;
          }[keyof Value & string]
        : never;

/** A condition need not test for a missing value: reading into one fails the condition. */
type Present<Value> = Value extends Record<string, unknown> | readonly unknown[]
  ? { [Key in keyof Value]-?: Present<Value[Key]> }
  : unknown extends Value
    ? Argument
    : NonNullable<Value>;

/** Tests, or a synchronous function that returns `true`. A missing value fails either. */
export type Condition<Value = Argument, Args = Argument> = Tests | ((value: Value, args: Args) => boolean);

/** Conditions by argument name (`"payment.amount"` reaches a nested one), or one function of all arguments. */
export type Conditions<Args = Argument> = unknown extends Args
  ? Readonly<Record<string, Condition>> | ((args: Argument) => boolean)
  :
      | {
          readonly [Name in ArgumentName<Args>]?: Condition<
            Name extends keyof Args ? Present<Args[Name]> : Argument,
            Present<Args>
          >;
        }
      | ((args: Present<Args>) => boolean);

/** `"thread"`, or a time window such as `"30s"`, `"15m"`, `"24h"` or `"7d"`. */
export type Period = "thread" | `${number}${"s" | "m" | "h" | "d"}`;

/** A cap on the number of calls, or on the running total of an argument. */
export type Limit<Name = string> = ({ calls: number } | { sum: Name; max: number }) & {
  per: Period;
  /** A CEL key over `args` and `user`, such as `user.id`. Each of its values has a counter. */
  by?: string;
};

/** Whom the agent is working for, as the application says. Rules may read any attribute. */
export interface User {
  readonly id: string;
  readonly [attribute: string]: Argument;
}

/** The records that `remember` has kept in a thread, by kind and key. */
export type Seen = Readonly<Record<string, Readonly<Record<string, Argument>>>>;

export interface RuleInput<Args = Argument> {
  args: Args;
  /** Undefined on a seal with no `user` option. */
  user: User;
  seen: Seen;
  now: Date;
}

/**
 * Something that must be true of a call.
 *
 * @example
 * { require: "seen.order[args.id].customer == user.id", message: "It must be this customer's order." }
 */
export interface PolicyRule<Args = Argument> {
  /** CEL over `args`, `user`, `seen` and `now`, or a function of them. Only `true` passes. */
  require: string | ((input: RuleInput<Args>) => boolean | PromiseLike<boolean>);
  /** What the model and the approver read. */
  message?: string;
  /** What a call that fails it gets. Default `deny`. */
  else?: "deny" | "confirm" | "passkey";
  /** Who must sign a call that fails it. By default, the tool's. */
  approvers?: readonly string[];
  quorum?: number;
}

/**
 * What one tool may do. `withPolicy` and `definePolicy` fill in `Args` and their `Name`s from its schema.
 *
 * @example
 * { risk: "write", allow: { amount: { max: 5000 } }, autoApprove: { amount: { max: 100 } } }
 */
export interface ToolPolicy<Args = Argument, Name = string> {
  /** The worst that the tool can do. */
  risk: Risk;
  /** What the tool needs; all must be granted. By default, inferred from `risk`, `paths` and `urls`. */
  capabilities?: readonly string[];
  /** Who signs: `none` for reads, `passkey` for destructive tools, else `agent`. Can only be raised. */
  approval?: Approval;
  /** A call that fails one of these is denied. */
  allow?: Conditions<Args>;
  /** A call that fails one of these needs a person's passkey. */
  autoApprove?: Conditions<Args>;
  /** Checks over the arguments, the user and remembered results. The strictest that fails decides. */
  rules?: readonly PolicyRule<Args>[];
  /** Keeps the result as `seen.KIND[key]`, by a CEL key over `args` and `result`. With `each`, every `item` of a list. */
  remember?: Readonly<Record<string, string | { each: string; key: string }>>;
  /** Paths in a JSON result that nobody but you can write. Their values count as trusted destinations. */
  trustedFields?: readonly string[];
  /** The people who may sign, by the names that they enrolled under or as `group:NAME`. By default, any approver. */
  approvers?: readonly string[];
  /** How many different people must sign. Default 1. */
  quorum?: number;
  /** What the person who is asked reads, with arguments in braces: `"Refund {amount} on order {id}"`. */
  summary?: string;
  /** The arguments that a person may change before they answer. */
  editable?: readonly Name[];
  /** The most that people may grant in place of one call. Not for destructive tools. */
  grant?: { calls: number; minutes: number };
  /** Arguments that hold paths inside the workspace. End a name with `?` if it may be left out. */
  paths?: readonly Name[];
  /** This tool's own root for `paths`, and the folder that its sandbox may write to. */
  workspaceRoot?: string;
  /** Arguments that hold public http(s) URLs. End a name with `?` if it may be left out. */
  urls?: readonly Name[];
  /** Hosts for `urls` or for the sandbox: `example.com`, `*.example.com` (its subdomains) or `*` (any public host). */
  allowedDomains?: readonly string[];
  /** More files and folders that its sandbox or container may read, relative to the policy file. */
  readOnly?: readonly string[];
  /** Exact hosts that `urls` or the sandbox may reach although they are private, such as `"localhost:8080"`. */
  privateHosts?: readonly string[];
  /** The argument that holds a bash command. Every program in it is judged. */
  command?: Name;
  /** Verdicts by leading words, such as `"git push"`. `"*"` is for the rest, and defaults to `passkey`. */
  commands?: Readonly<Record<string, Verdict>>;
  /** Arguments that say who receives something. After untrusted content, a value needs a trusted source or a person. */
  destinations?: readonly Name[];
  /** What a call needs after untrusted content. Default `allow` for reads and confined tools, else `passkey`. */
  afterUntrusted?: AfterUntrusted;
  /** Who is asked about a call that untrusted content holds: an approver (the default), or its own user. */
  escalateTo?: "confirm" | "passkey";
  /** Whether nobody but you can write what this tool returns. Default false. */
  trustedOutput?: boolean;
  /** The secrets that this tool may receive, each with the arguments that may hold its handle. */
  secrets?: Readonly<Record<string, readonly Name[]>>;
  /** False shows the model what only looks like a secret in this tool's results. Known secrets stay masked. */
  redact?: boolean;
  /** Caps on calls and on running totals. */
  limits?: readonly Limit<Name>[];
  /** Where the tool runs. Can only be raised. `external` says that it brings its own remote sandbox. */
  runner?: Runner;
  /** The image for the `container` runner. */
  image?: string;
  /** How often a failed call is tried again, up to 10. For reads and idempotent tools. Default 0. */
  retries?: number;
  /** How long a call may run. Default 30,000, or a day for a tool that runs a subagent. */
  timeoutMs?: number;
  /** How long a person has to approve. Default one hour, at most seven days. */
  approvalTimeoutMs?: number;
  /** Larger arguments are refused. Default 1,000,000. */
  maxInputBytes?: number;
  /** Longer output is cut, with a visible mark. Default 100,000. */
  maxOutputBytes?: number;
  /** Whether a thread's calls may overlap. Default: reads only. */
  parallelSafe?: boolean;
  /** Whether running a call twice is harmless. Default: reads only. */
  idempotent?: boolean;
  /** Reuses results in a conversation, for 60 seconds by default. For reads and idempotent network tools. */
  cache?: boolean | { ttlMs: number };
  /** Calls with their expected verdicts, checked when the policy loads. */
  examples?: readonly {
    args: { readonly [Key in keyof Args & string]?: unknown };
    user?: User;
    seen?: Seen;
    now?: string;
    verdict: Verdict;
  }[];
}

/** What an agent may do. A tool with no policy is denied. */
export interface Policy {
  /** For editors: the location of `policy.schema.json`. */
  $schema?: string;
  version?: 1;
  /** Policies by tool name or glob. An exact name wins, then the narrowest glob. */
  tools?: Readonly<Record<string, ToolPolicy>>;
  /** The root for `paths`, relative to the policy file, or to the working directory for an object. */
  workspaceRoot?: string;
  /** Tools above this risk are denied. */
  maxRisk?: Risk;
  /** The capabilities that are granted. When left out, all are. */
  capabilities?: readonly string[];
  /** Limits on money, tokens, tool calls and time. */
  budget?: Budget;
}
