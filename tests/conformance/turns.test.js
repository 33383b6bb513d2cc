// To add a case, add a script to SCRIPTS. It is played on every client, in every mode, and by both ways in.
import { testApprover } from "callseal/testing";
import { providerStrategy, toolStrategy } from "langchain";
import { beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { spyTool } from "../support/agents.js";
import { everyPath, expectAsBare, sharedSeal } from "./compare.js";

const READ = { risk: "read" };
const seal = sharedSeal({
  weather: READ,
  clock: READ,
  search: READ,
  broken: READ,
  book: { risk: "write" },
  cancel: { risk: "destructive" },
});
let approver;
beforeAll(async () => {
  approver = await testApprover(seal);
});
const Trip = z.object({
  legs: z.array(z.object({ to: z.string(), seats: z.array(z.number()) })),
  note: z.string().nullish(),
  extras: z.object({ meal: z.boolean() }),
});
const Answer = z.object({ degrees: z.number() }).meta({ title: "Answer" });

const tools = () => [
  spyTool("weather", z.object({ city: z.string() }), ({ city }) => `It is 4 °C in ${city}.`),
  spyTool("clock", z.object({}), () => ({ hour: 12 })),
  spyTool("search", z.object({ query: z.string().optional() }), () => "Everything."),
  spyTool("broken", z.object({ id: z.number() }), () => Promise.reject(new Error("No order 7"))),
  spyTool("book", Trip, () => "Booked."),
  spyTool("cancel", Trip, () => "Cancelled."),
];
const weather = (city) => ({ name: "weather", args: { city } });
const book = {
  name: "book",
  args: { legs: [{ to: 'Zürich "HB"\n\\ 🚆', seats: [1, 2.5] }], extras: { meal: false } },
};

/** These clients cannot send back the thinking that they got under v3, so the next request fails, seal or no seal. */
const losesThinking = (client, mode) => mode === "v3" && ["google-genai", "bedrock"].includes(client);

/** `runs` is how many calls must run. `only` picks the paths on which a bare graph can play the script. */
const SCRIPTS = {
  "a nested call, then parallel calls of which one fails": {
    turns: [
      { calls: [book] },
      { calls: [weather("Rome"), { name: "broken", args: { id: 7 } }, weather("Bern")] },
    ],
    runs: 4,
  },
  "calls with no arguments": {
    // There the client lists them as invalid, and a bare graph ends. See empty-calls.test.js.
    only: (client, mode) => !(client === "bedrock" && mode === "v3"),
    turns: [{ calls: [{ name: "clock" }, { name: "search" }] }],
    runs: 2,
  },
  "a structured answer by tool": {
    only: (_client, _mode, way) => way === "middleware",
    options: () => ({ responseFormat: toolStrategy(Answer) }),
    turns: (body, index) => ({
      calls: [
        index === 0
          ? weather("Oslo")
          : { name: /extract-\d+|Answer/.exec(JSON.stringify(body))[0], args: { degrees: 4 } },
      ],
    }),
    runs: 1,
    structuredResponse: { degrees: 4 },
  },
  "a structured answer by the provider": {
    only: (_client, _mode, way) => way === "middleware",
    options: () => ({ responseFormat: providerStrategy(Answer) }),
    turns: [{ calls: [weather("Oslo")] }, '{"degrees":4}'],
    runs: 1,
    structuredResponse: { degrees: 4 },
  },
  "signed thinking and text beside calls, with a pause for a signature": {
    turns: [
      { thinking: "Cancel it.", text: "Cancelling.", calls: [weather("Oslo"), { ...book, name: "cancel" }] },
      { thinking: "That is all.", text: "It is cancelled." },
    ],
    async approve() {
      for (const { id } of await seal.pending()) await approver.approve(id);
    },
    failsBare: losesThinking,
    runs: 2,
  },
};

describe.each(Object.entries(SCRIPTS))("%s", (_, script) => {
  const paths = everyPath().filter((path) => script.only?.(...path) ?? true);
  test.each(paths)("%s, %s, %s", async (...path) => {
    const { error, runs, paused, structuredResponse } = await expectAsBare(path, { tools, ...script }, seal);
    expect(error !== undefined, error).toBe(script.failsBare?.(...path) ?? false);
    expect(runs).toHaveLength(script.runs);
    expect(paused).toBe("approve" in script);
    expect(structuredResponse).toEqual(script.structuredResponse);
  });
});
