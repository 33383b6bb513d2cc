// An application that uses each part that callseal loads late or finds by path. It prints what happened.
import { tool } from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { createSeal } from "callseal";
import { deepseekModel } from "callseal/deepseek";
import { createService } from "callseal/service";
import { scriptedModel } from "callseal/testing";
import { builtinTools } from "callseal/tools";
import { createAgent } from "langchain";

async function pageOf(url) {
  const html = await (await fetch(url)).text();
  const links = Array.from(html.matchAll(/"([^"]*assets\/[^"]+)"/g), ([, link]) => new URL(link, url));
  return Promise.all(links.map(async (link) => (await fetch(link)).headers.get("content-type")));
}

async function runAgent(home) {
  const seal = createSeal({ policy: "policy.yaml", home, onApproval: () => {} });
  const named = (name) => tool(() => "done", { name, schema: { type: "object" } });
  const turns = [
    ["refund", { amount: 5 }],
    ["refund", { amount: 500 }],
    ["terminal", { command: "ls" }],
    ["terminal", { command: "ls && rm x" }],
    ["query_sql", { path: "empty.db", sql: "select 1" }],
    ["wire", {}],
  ].map(([name, args]) => [{ name, args }]);
  const agent = createAgent({
    model: scriptedModel(turns),
    tools: [
      ...["refund", "terminal", "wire"].map(named),
      ...builtinTools({ workspaceRoot: ".", dangerous: true }),
    ],
    middleware: [seal.middleware()],
    checkpointer: new MemorySaver(),
  });
  const config = { configurable: { thread_id: "thread" }, recursionLimit: 100 };
  const { messages } = await agent.invoke({ messages: "Go." }, config);
  const replies = messages.filter(({ type }) => type === "tool");
  const [request] = await seal.pending();
  const page = await pageOf(request.url);
  await seal.close();
  const codes = replies.map(({ metadata }) => metadata?.callseal?.code ?? "ok");
  return { codes, said: replies.map(({ content }) => content).join("\n"), page };
}

async function serve(database) {
  const service = await createService({ database, key: "service-key.json", url: "http://localhost:1" });
  const { status } = await service.fetch(new Request("http://localhost:1/openapi.json"));
  await service.close();
  return status;
}

async function main([home, database]) {
  const model = deepseekModel({ apiKey: "unused", baseURL: "http://127.0.0.1:1", maxRetries: 0 });
  return {
    ...(await runAgent(home)),
    service: await serve(database),
    deepseek: await model.invoke("Hello.").catch(({ message }) => message),
  };
}

main(process.argv.slice(2)).then((found) => console.log(JSON.stringify(found)));
