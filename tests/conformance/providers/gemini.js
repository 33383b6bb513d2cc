// The Gemini API's generateContent, which two clients speak.
import {
  firstFault,
  firstOf,
  isBase64,
  joinRoles,
  PAGE,
  pieces,
  repeats,
  serverSentEvents,
  signatureOf,
} from "./wire.js";

/** What a candidate says of the tools that Google ran. */
const HOSTED = {
  googleSearch: {
    groundingMetadata: { webSearchQueries: ["invoice"], groundingChunks: [{ web: { uri: PAGE.url } }] },
  },
  urlContext: {
    urlContextMetadata: {
      urlMetadata: [{ retrievedUrl: PAGE.url, urlRetrievalStatus: "URL_RETRIEVAL_STATUS_SUCCESS" }],
    },
  },
};
const CODE_PARTS = [
  { executableCode: { language: "PYTHON", code: "print(1)" } },
  { codeExecutionResult: { outcome: "OUTCOME_OK", output: "1" } },
];

/** After a v3 stream, google-genai sends each call twice, seal or no seal. So a copy of a call may go unanswered. */
function answersEach(calls, responses) {
  const distinct = new Set(calls.map(({ name, args }) => JSON.stringify([name, args])));
  return responses.length >= distinct.size && responses.length <= calls.length;
}

function historyFault(contents) {
  const turns = joinRoles(contents, ({ parts }) => parts);
  const all = (turn, kind) => turn?.parts.flatMap((part) => part[kind] ?? []) ?? [];
  return firstOf([...turns, undefined], (turn, index) =>
    firstFault(
      [turn?.parts.length === 0, "contents.parts must not be empty"],
      [all(turn, "inlineData").some(({ data }) => !isBase64(data)), "invalid base64 data"],
      [
        !answersEach(all(turns[index - 1], "functionCall"), all(turn, "functionResponse")),
        "the number of function responses must equal the number of function calls",
      ],
    ),
  );
}

/** A reply's signature rides on its first call. */
const partsOf = ({ thinking, hosted, native, text, calls }, split) => [
  ...(thinking ? [{ text: thinking, thought: true }] : []),
  ...(hosted === "codeExecution" ? CODE_PARTS : []),
  ...(text ? split(text).map((piece) => ({ text: piece })) : []),
  ...native,
  ...calls.map(({ id, name, args }, index) => ({
    functionCall: { id, name, args },
    ...(thinking && index === 0 && { thoughtSignature: signatureOf(thinking) }),
  })),
];

function responseOf({ number, usage, cut, hosted, malformed }, parts, isLast) {
  const end = { finishReason: cut ? "MAX_TOKENS" : "STOP", ...HOSTED[hosted] };
  const output = isLast ? usage.output : 0;
  return {
    candidates: [
      malformed
        ? { index: 0, finishReason: "MALFORMED_FUNCTION_CALL" }
        : { index: 0, content: { role: "model", parts }, ...(isLast && end) },
    ],
    usageMetadata: {
      promptTokenCount: usage.input,
      candidatesTokenCount: output,
      totalTokenCount: usage.input + output,
    },
    modelVersion: "gemini-2.5-flash",
    responseId: `response-${number}`,
  };
}

const gemini = {
  streams: ({ path }) => path.includes(":streamGenerateContent"),
  limit: (body) => body.generationConfig?.maxOutputTokens,
  error: (message) => ({ error: { code: 400, message, status: "INVALID_ARGUMENT" } }),
  fault(body) {
    const names = (body.tools ?? [])
      .flatMap((tool) => tool.functionDeclarations ?? [])
      .map(({ name }) => name);
    return (
      firstFault(
        [gemini.limit(body) < 1, "maxOutputTokens must be positive"],
        [names.some((name) => !/^[A-Za-z_][\w.:-]{0,63}$/.test(name)), "invalid function name"],
        [repeats(names), "duplicate function declaration"],
      ) ?? historyFault(body.contents)
    );
  },
  reply: (turn) =>
    responseOf(
      turn,
      partsOf(turn, (text) => [text]),
      true,
    ),
  stream(turn) {
    const parts = partsOf(turn, pieces);
    // Parallel calls arrive together.
    const calls = parts.splice(parts.length - turn.calls.length);
    const chunks = [...parts.map((part) => [part]), calls.length > 0 ? calls : [{ text: "" }]];
    const isLast = (index) => index === chunks.length - 1 && !turn.drop;
    return serverSentEvents(chunks.map((chunk, index) => responseOf(turn, chunk, isLast(index))));
  },
};

export const google = {
  ...gemini,
  async client(endpoint, fields) {
    const { ChatGoogle } = await import("@langchain/google");
    return new ChatGoogle({ model: "gemini-2.5-flash", apiKey: "stand-in", endpoint, ...fields });
  },
};

export const googleGenai = {
  ...gemini,
  async client(baseUrl, fields) {
    const { ChatGoogleGenerativeAI } = await import("@langchain/google-genai");
    return new ChatGoogleGenerativeAI({ model: "gemini-2.5-flash", apiKey: "stand-in", baseUrl, ...fields });
  },
};
