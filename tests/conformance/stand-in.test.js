import { AIMessage, HumanMessage } from "@langchain/core/messages";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ask, BARE, spyTool, thread } from "../support/agents.js";
import { MODES, runIn } from "./modes.js";
import { CLIENTS, standIn } from "./stand-in.js";

const lookUp = (name = "look_up") => spyTool(name, z.object({ city: z.string() }));
const call = { name: "look_up", args: { city: "Reykjavík, Iceland" } };

describe.each(CLIENTS)("the stand-in for %s", (client) => {
  test.each(MODES)("plays its turns to a bare agent under %s", async (mode) => {
    const { model, requests } = await standIn(client, [{ calls: [call] }, "It is cold there today."]);
    const tool = lookUp();
    const { messages } = await runIn(mode, BARE.middleware({ model, tools: [tool] }), ask(), thread());
    expect(tool.runs).toEqual([call.args]);
    expect(messages.at(-1).text).toBe("It is cold there today.");
    expect(requests.map(({ fault }) => fault)).toEqual([undefined, undefined]);
  });

  // Ollama checks neither, and ChatGoogle leaves such a call out of its request.
  test.skipIf(["ollama", "google"].includes(client))(
    "rejects a call with no reply, and a bad tool name",
    async () => {
      const { model, requests } = await standIn(client);
      const asking = new AIMessage({ content: "", tool_calls: [{ ...call, id: "call_1" }] });
      const history = [new HumanMessage("Go."), asking, new HumanMessage("Well?")];
      await expect(model.bindTools([lookUp()]).invoke(history)).rejects.toThrow();
      await expect(model.bindTools([lookUp("look up")]).invoke("Go.")).rejects.toThrow();
      expect(requests.map(({ fault }) => fault)).toEqual([
        expect.stringMatching(/call|result/i),
        expect.stringMatching(/name/),
      ]);
    },
  );
});
