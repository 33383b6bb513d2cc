// Regenerates policy.schema.json from the definition that validates policies. Build first.
import { writeFileSync } from "node:fs";
import { policyJsonSchema } from "../dist/internals/policy.js";

writeFileSync(
  new URL("../policy.schema.json", import.meta.url),
  `${JSON.stringify(policyJsonSchema(), null, 2)}\n`,
);
