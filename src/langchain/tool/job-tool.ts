// A tool that only describes its work. The gate hands that to a runner, so nothing else can start it.
import { type StructuredToolInterface, tool } from "@langchain/core/tools";
import type { InteropZodObject } from "@langchain/core/utils/types";
import { CallsealError } from "../../errors.js";
import type { ToolPolicy } from "../../policy/index.js";
import type { IsolatedJob } from "../../runners/job.js";
import { JOB, withPolicy } from "./with-policy.js";

export interface ToolFields {
  name: string;
  description: string;
  /** A Zod object or a JSON Schema. */
  schema: InteropZodObject | Record<string, unknown>;
  /** Without one, the seal's policy must cover the tool. */
  policy?: ToolPolicy;
}

export function jobTool(
  { name, description, schema, policy }: ToolFields,
  job: IsolatedJob,
): StructuredToolInterface {
  const refuse = async (): Promise<never> => {
    throw new CallsealError(
      "gate_bypassed",
      `"${name}" runs only through a seal. Add seal.middleware() to the agent, or use seal.toolNode().`,
    );
  };
  const made = Object.assign(tool(refuse, { name, description, schema: schema as never }), { [JOB]: job });
  return policy ? withPolicy(made, policy) : made;
}
