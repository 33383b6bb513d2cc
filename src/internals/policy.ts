// Policies, scanners and parsers, for tests and benchmarks. This folder is not published.

export { findSecrets, isSecretField, knownValueFinder } from "../content/redact/index.js";
export { scan } from "../content/scan/index.js";
export { grantable } from "../gate/decide/grantable.js";
export { readArguments } from "../gate/repair/read.js";
export { draftTool, policyOf } from "../policy/authoring/draft.js";
export { findUndeclared, loadPolicy, misnamedArguments } from "../policy/index.js";
export { policyJsonSchema } from "../policy/load/schema.js";
