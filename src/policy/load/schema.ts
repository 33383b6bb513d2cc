import { z } from "zod";
import { budgetSchema } from "../budget.js";
import {
  AFTER_UNTRUSTED,
  APPROVALS,
  MAX_APPROVERS,
  MAX_GRANT,
  MAX_RETRIES,
  RISKS,
  RUNNERS,
  VERDICTS,
} from "../types.js";

const MAX_APPROVAL_TIMEOUT_MS = 7 * 24 * 3_600_000;
// A longer delay overflows setTimeout, which then fires at once.
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

const MAX_RULES = 100;

const text = z.string().min(1);
const count = z.int().positive();
const NAME_HELP = 'must be an argument\'s name, such as "path" or "payment.amount"';
const argumentName = z.string().regex(/^[^.?[\]]+(\.[^.?[\]]+)*$/, NAME_HELP);
const confinedNames = z.array(z.string().regex(/^[^.?[\]]+(\.[^.?[\]]+)*\??$/, NAME_HELP)).min(1);

// Functions have no JSON form, so the published schema leaves them out.
const callback = z.custom((value) => typeof value === "function");

// Exact, so that `max: config.misspelt` is an error instead of no maximum.
const tests: z.ZodType = z
  .strictObject({
    min: z.number().exactOptional().describe("A number, at least this."),
    max: z.number().exactOptional().describe("A number, at most this."),
    oneOf: z
      .array(z.union([z.string(), z.number(), z.boolean(), z.null()]))
      .min(1)
      .exactOptional()
      .describe("Exactly one of these values."),
    glob: z
      .union([text, z.array(text).min(1)])
      .exactOptional()
      .describe("Text that matches this glob, or one of these."),
    pattern: text.exactOptional().describe("A regular expression that matches the whole text."),
    maxLength: z.int().min(0).exactOptional().describe("Most characters in text, or items in a list."),
    not: z
      .lazy(() => tests)
      .exactOptional()
      .describe("A value of the right type that fails these tests."),
  })
  .meta({ id: "condition" });

const per = z
  .string()
  .regex(/^(thread|[1-9]\d{0,5}[smhd])$/, 'must be "thread" or a window such as "30s", "15m", "24h" or "7d"');

const by = text.exactOptional().describe("A CEL key, such as user.id. Each of its values has a counter.");
const limit = z.union([
  z.strictObject({ calls: count, per, by }),
  z.strictObject({ sum: argumentName, max: z.number().positive(), per, by }),
]);

const signers = {
  approvers: z
    .array(text.max(256))
    .min(1)
    .max(MAX_APPROVERS)
    .exactOptional()
    .describe("The people who may sign."),
  quorum: count.max(MAX_APPROVERS).exactOptional().describe("How many different people must sign."),
};
const anyObject = z.record(z.string(), z.unknown());
const kind = z.string().regex(/^[a-z_]\w{0,63}$/i, 'must be a name such as "order"');

function toolSchemaWith(conditions: z.ZodType, requirement: z.ZodType): z.ZodType {
  const rule = z.strictObject({
    require: requirement.describe("CEL over args, user, seen and now. Only true passes."),
    message: text.max(1000).exactOptional().describe("What the model and the approver read."),
    else: z
      .enum(["deny", "confirm", "passkey"])
      .exactOptional()
      .describe("What a call that fails it gets. Default deny."),
    ...signers,
  });
  return z.strictObject({
    risk: z.enum(RISKS).describe("The worst that the tool can do."),
    capabilities: z.array(text).optional().describe("What the tool needs. All must be granted."),
    approval: z.enum(APPROVALS).optional().describe("Who signs a call. Can only be raised."),
    allow: conditions.optional().describe("Conditions by argument. Failing one denies."),
    autoApprove: conditions.optional().describe("Conditions by argument. Failing one needs a passkey."),
    rules: z.array(rule).min(1).max(MAX_RULES).exactOptional().describe("The strictest that fails decides."),
    remember: z
      .record(kind, z.union([text, z.strictObject({ each: text, key: text })]))
      .exactOptional()
      .describe("Keeps the result as seen.KIND[key], by a CEL key over args and result."),
    trustedFields: z
      .array(
        z
          .string()
          .regex(/^[^.[\]]+(\.[^.[\]]+)*$/, 'must be a path such as "payments.*.card_id"')
          .max(200),
      )
      .min(1)
      .exactOptional()
      .describe("Paths in a JSON result whose values count as trusted destinations."),
    ...signers,
    summary: text.max(500).exactOptional().describe("What the person who is asked reads, with {arguments}."),
    editable: z
      .array(z.string().regex(/^[^.?[\]]{1,256}$/, 'must be a top-level argument\'s name, such as "amount"'))
      .min(1)
      .max(100)
      .exactOptional()
      .describe("The arguments that a person may change before they answer."),
    grant: z
      .strictObject({ calls: count.max(MAX_GRANT.calls), minutes: count.max(MAX_GRANT.minutes) })
      .optional()
      .describe("The most that people may grant in place of one call."),
    paths: confinedNames.optional().describe("Arguments that hold paths inside the workspace."),
    workspaceRoot: text.optional().describe("This tool's own root for paths and its sandbox."),
    urls: confinedNames.optional().describe("Arguments that hold public http(s) URLs."),
    allowedDomains: z.array(text).min(1).optional().describe("example.com, *.example.com or *."),
    privateHosts: z.array(text).min(1).optional().describe("Exact private hosts for urls or the sandbox."),
    readOnly: z.array(text).min(1).optional().describe("More paths that its sandbox or container may read."),
    command: argumentName.optional().describe("The argument that holds a bash command."),
    commands: z
      .record(text, z.enum(VERDICTS))
      .optional()
      .describe("Verdicts by leading words. * is for the rest."),
    destinations: confinedNames.optional().describe("Arguments that say who receives something."),
    afterUntrusted: z.enum(AFTER_UNTRUSTED).optional().describe("What a call needs after untrusted content."),
    escalateTo: z
      .enum(["confirm", "passkey"])
      .exactOptional()
      .describe("Who is asked about a call that untrusted content holds."),
    trustedOutput: z.boolean().optional().describe("Whether nobody but you can write what it returns."),
    secrets: z
      .record(text, z.array(argumentName).min(1))
      .optional()
      .describe("Secrets by name, each with the arguments that may hold its handle."),
    redact: z.boolean().optional().describe("False masks only known secrets in its results."),
    limits: z.array(limit).optional().describe("Caps on calls and on running totals."),
    runner: z.enum(RUNNERS).optional().describe("Where the tool runs. Can only be raised."),
    image: z
      .string()
      .regex(/^\w[\w./:@-]*$/, 'must be an image name, such as "python:3.13-slim"')
      .optional()
      .describe("The image for the container runner."),
    retries: z.int().min(0).max(MAX_RETRIES).optional().describe("For reads and idempotent tools."),
    timeoutMs: count.max(MAX_TIMEOUT_MS).optional().describe("How long a call may run."),
    approvalTimeoutMs: count.max(MAX_APPROVAL_TIMEOUT_MS).optional().describe("How long a person has."),
    maxInputBytes: count.optional().describe("Larger arguments are refused."),
    maxOutputBytes: count.optional().describe("Longer output is cut."),
    parallelSafe: z.boolean().optional().describe("Whether a thread's calls may overlap."),
    idempotent: z.boolean().optional().describe("Whether running a call twice is harmless."),
    cache: z
      .union([z.boolean(), z.strictObject({ ttlMs: count })])
      .optional()
      .describe("Reuses results in a conversation. For reads and idempotent network tools."),
    examples: z
      .array(
        z.strictObject({
          args: anyObject,
          user: z.looseObject({ id: text }).optional(),
          seen: z.record(kind, anyObject).optional(),
          now: z.iso.datetime({ offset: true }).optional(),
          verdict: z.enum(VERDICTS),
        }),
      )
      .optional()
      .describe("Calls with their expected verdicts, checked when the policy loads."),
  });
}

function policySchemaWith(tool: z.ZodType): z.ZodType {
  return z.strictObject({
    $schema: z.string().optional(),
    version: z.literal(1).optional(),
    tools: z.record(text, tool).optional().describe("Policies by tool name or glob."),
    workspaceRoot: text.optional().describe("The root for paths, relative to this file."),
    maxRisk: z.enum(RISKS).optional().describe("Tools above this risk are denied."),
    capabilities: z.array(text).optional().describe("What is granted. When left out, everything is."),
    budget: budgetSchema.optional().describe("Limits on money, tokens, tool calls and time."),
  });
}

export const toolSchema: z.ZodType = toolSchemaWith(
  z.union([z.record(argumentName, z.union([tests, callback])), callback]),
  z.union([text, callback]),
);
export const policySchema: z.ZodType = policySchemaWith(toolSchema);

/** The content of policy.schema.json. */
export function policyJsonSchema(): object {
  const fileSchema = policySchemaWith(toolSchemaWith(z.record(argumentName, tests), text));
  return z.toJSONSchema(fileSchema.meta({ title: "callseal policy" }), { target: "draft-7" });
}
