// An application that makes one isolated call and never closes its seal. Usage: HOME_FOLDER ARGS_AS_JSON
import { createSecuredAgent, isolatedTool } from "callseal";
import { scriptedModel } from "callseal/testing";

const [home, args] = process.argv.slice(2);
const act = isolatedTool({
  name: "act",
  description: "Acts.",
  schema: { type: "object", properties: { does: {}, value: {} } },
  module: new URL("./actor.js", import.meta.url),
  policy: { risk: "read" },
});
const model = scriptedModel([{ name: "act", args: JSON.parse(args) }]);
const { messages } = await createSecuredAgent({ model, tools: [act], home }).invoke({ messages: "Go." });
console.log(messages.find(({ type }) => type === "tool").content);
