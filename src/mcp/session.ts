// One server across its sessions and restarts.
import type { DynamicStructuredTool } from "@langchain/core/tools";
import { CallsealError } from "../errors.js";
import { outsideRun } from "../lazy.js";
import { CrashError } from "../runners/runner.js";
import { failureOf } from "./failure.js";
import type { OpenServer } from "./open.js";

const MAX_RESTARTS = 5;
const RESTART_WINDOW_MS = 60_000;

/** A connection, with those of its tools that match their pins. */
export interface Checked extends OpenServer {
  pinned: ReadonlyMap<string, DynamicStructuredTool>;
}

interface Session extends Checked {
  calls: number;
  ended: boolean;
}

export class ServerSessions {
  readonly #name: string;
  readonly #connect: () => Promise<Checked>;
  readonly #open = new Set<Session>();
  #current: Promise<Session> | undefined;
  /** When the server was connected again, since it last answered a call. */
  #restarts: number[] = [];
  #closed = false;

  constructor(name: string, connect: () => Promise<Checked>) {
    this.#name = name;
    this.#connect = connect;
  }

  start(): Promise<Checked> {
    return this.#begin();
  }

  /** Calls `send` with the live tool of that name: a second time only if the first surely did not reach it. */
  async call<Result>(name: string, send: (tool: DynamicStructuredTool) => Promise<Result>): Promise<Result> {
    for (let isRetry = false; ; isRetry = true) {
      const session = await this.#live();
      const tool = session.pinned.get(name);
      if (!tool) {
        throw new CallsealError(
          "verification_failed",
          "The MCP server has changed or dropped this tool since it was accepted. It did not run.",
        );
      }
      session.calls++;
      try {
        const result = await send(tool);
        this.#restarts = [];
        return result;
      } catch (error) {
        const failure = failureOf(error);
        if (failure === "unsent" || failure === "closed") this.#end(session);
        if (failure === "closed" || failure === "lost")
          throw new CrashError("The MCP server's answer was lost.");
        if (failure === "other" || isRetry) throw error;
      } finally {
        // Closing it sooner would cut off parallel calls, which could then not tell whether they ran.
        if (--session.calls === 0 && session.ended) this.#dispose(session).catch(() => {});
      }
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#current?.catch(() => {});
    await Promise.all([...this.#open].map((session) => this.#dispose(session)));
  }

  async #live(): Promise<Session> {
    for (;;) {
      if (this.#closed) throw new CallsealError("closed", "The MCP connection is closed.");
      const session = await (this.#current ?? this.#restart());
      if (!session.ended && !this.#closed) return session;
    }
  }

  #restart(): Promise<Session> {
    const now = Date.now();
    this.#restarts = this.#restarts.filter((at) => now - at < RESTART_WINDOW_MS);
    if (this.#restarts.length >= MAX_RESTARTS) {
      throw new CallsealError(
        "service_unavailable",
        `The MCP server "${this.#name}" failed ${MAX_RESTARTS} times in a row after a restart. ` +
          "This call was not sent. Try again in a minute.",
      );
    }
    this.#restarts.push(now);
    // The connection outlives the call that needed it.
    return outsideRun(() => this.#begin());
  }

  #begin(): Promise<Session> {
    this.#current = this.#connect().then(
      (checked) => {
        const session = { ...checked, calls: 0, ended: false };
        this.#open.add(session);
        return session;
      },
      (error: unknown) => {
        this.#current = undefined;
        throw error;
      },
    );
    return this.#current;
  }

  #end(session: Session): void {
    if (!session.ended) this.#current = undefined;
    session.ended = true;
  }

  async #dispose(session: Session): Promise<void> {
    await session.close().finally(() => this.#open.delete(session));
  }
}
