// FortSignal's wire protocol. docs/protocol.md describes it.
import { type Context, Hono } from "hono";
import { CallsealError } from "../../errors.js";
import { requireApiKey } from "../../service/http/api-key.js";
import { jsonBody } from "../../service/http/json-body.js";
import { limitBody } from "../../service/http/origin.js";
import type { Site } from "../../service/http/site.js";
import { assertionBody, registrationBody } from "../../service/http/webauthn-bodies.js";
import { registerAgent } from "../../service/team/agents.js";
import type { SqlTask } from "../../store/sql.js";
import { startForAgent, verifyForAgent } from "./agent-flow.js";
import { publishedKey } from "./artifact.js";
import * as bodies from "./bodies.js";
import { consumeArtifact, findSignal } from "./decisions.js";
import { delegationStatus, iso, listAgents } from "./directory.js";
import { startForPerson, verifyForPerson } from "./person-flow.js";
import { completeRegistration, startRegistration } from "./registration.js";

/** Only an intent can be large. */
const SMALL_BODY_BYTES = 64 * 1024;

const startBody = bodies.agentOrPerson(bodies.agentStartBody, bodies.personStartBody);
const verifyBody = bodies.agentOrPerson(bodies.agentVerifyBody, assertionBody);

export function wireRoutes(site: Site): Hono {
  const { core } = site;
  const app = new Hono();

  /** The key is checked before any of the body is read. */
  function keyed(
    method: "GET" | "POST",
    path: string,
    answer: (context: Context, apiKey: string) => Promise<Response>,
    maxBytes = SMALL_BODY_BYTES,
  ): void {
    app.on(
      method,
      path,
      async (context: Context, next) => {
        context.header("cache-control", "no-store");
        context.set("wireApiKey", await requireApiKey(context, core));
        await next();
      },
      limitBody(maxBytes),
      (context: Context) => answer(context, context.get("wireApiKey")),
    );
  }

  function lookUp(path: string, what: string, find: (id: string) => SqlTask<object | undefined>): void {
    keyed("GET", path, async (context) => {
      const id = context.req.param("id") ?? "";
      const found = /^[\w.@:-]+$/.test(id) && (await core.database.read(find(id)));
      if (found) return context.json(found);
      throw new CallsealError("not_found", `There is no such ${what}.`);
    });
  }

  app.get("/.well-known/fs-keys.json", async (context) =>
    context.json({
      keys: [publishedKey(core.signer)],
      callseal: { api: 1, database: await core.databaseId() },
    }),
  );

  async function start(context: Context): Promise<Response> {
    const body = await jsonBody(context, startBody);
    const reply = await ("agentId" in body ? startForAgent(site, body) : startForPerson(site, body));
    return "reason" in reply ? context.json({ ...reply, error: reply.reason }, 403) : context.json(reply);
  }
  keyed("POST", "/challenge/start", start, site.maxBodyBytes);
  keyed("POST", "/challenge/verify", async (context) => {
    const body = await jsonBody(context, verifyBody);
    return context.json(await ("agentId" in body ? verifyForAgent(site, body) : verifyForPerson(site, body)));
  });
  keyed("POST", "/artifact/consume", async (context, apiKey) => {
    const reason = await consumeArtifact(
      site,
      (await jsonBody(context, bodies.consumeBody)).artifact,
      apiKey,
    );
    if (reason === "consumed") return context.json({ consumed: true });
    return context.json({ consumed: false, reason, error: reason }, 409);
  });
  lookUp("/signal/:id", "signal", findSignal);

  keyed("POST", "/register/start", async (context, apiKey) => {
    const { body, status } = await startRegistration(
      site,
      await jsonBody(context, bodies.registerStartBody),
      apiKey,
    );
    return context.json(body, status);
  });
  keyed("POST", "/register/complete", async (context) => {
    const { body, status } = await completeRegistration(site, await jsonBody(context, registrationBody));
    return context.json(body, status);
  });

  keyed("POST", "/agent/register", async (context, apiKey) => {
    const { agentId, publicKey } = await jsonBody(context, bodies.agentRegisterBody);
    const agent = await core.journal.commit((log) => registerAgent(agentId, publicKey, apiKey, log));
    return context.json({ status: "registered", agentId, ...agent, registeredAt: iso(agent.registeredAt) });
  });
  keyed("GET", "/agent/list", async (context) =>
    context.json({ agents: await core.database.read(listAgents()) }),
  );
  lookUp("/agent/delegation/:id/status", "delegation", delegationStatus);
  return app;
}
