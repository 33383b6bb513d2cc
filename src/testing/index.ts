export { type TestApprover, testApprover } from "./approver.js";
export { type ScriptedCall, type ScriptedTurn, scriptedModel } from "./scripted-model.js";
export { type TestService, type TestServiceOptions, testService } from "./service.js";
