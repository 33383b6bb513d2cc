import { CallsealError } from "../../errors.js";
import { IDLE_MS, whenIdle } from "../../shared.js";
import type { Content } from "../content.js";
import { runInProcess, TimeoutError } from "../in-process.js";
import { MAX_START_MS, type RunLimits, type Runner } from "../runner.js";
import { WarmPools } from "../warm-pools.js";
import { Child, type OnReply } from "./child.js";
import { decodeReply, encodeRequest, maxReplyBytes } from "./protocol.js";

const MAX_CHILDREN = 8;
/** Of one module's pools. Each seal may have its own. */
const MAX_WARM_POOLS = 8;

const warmByFile = new Map<string, WarmPools>();

interface Waiter {
  take(child: Child): void;
  fail(error: unknown): void;
}

function contentOf(reply: Parameters<OnReply>[0]): Content {
  if (typeof reply !== "string") throw reply;
  return decodeReply(reply);
}

/** The warm children of one module. Each answers one call at a time, and further calls wait in order. */
export class Pool {
  readonly #file: string;
  readonly #children = new Set<Child>();
  readonly #waiters = new Set<Waiter>();
  /** The most recently used is last. */
  #idle: { child: Child; since: number }[] = [];
  #loading = 0;
  #closed = false;
  readonly #warm: WarmPools;
  #sweeper: NodeJS.Timeout | undefined;

  constructor(file: string) {
    this.#file = file;
    this.#warm = warmByFile.get(file) ?? new WarmPools(MAX_WARM_POOLS);
    warmByFile.set(file, this.#warm);
  }

  /** Waits until a child has loaded the module, so that a slow load does not use up a call's time. */
  async warm(): Promise<void> {
    if (this.#children.size > this.#loading) return;
    const loaded = (): Promise<void> =>
      new Promise((resolve, fail) => {
        const take = (child: Child): void => {
          resolve();
          this.#release(child);
        };
        this.#acquire({ take, fail });
      });
    await runInProcess(loaded, MAX_START_MS, undefined);
  }

  run(
    args: Record<string, unknown>,
    limits: RunLimits,
    signal: AbortSignal | undefined,
    onStart: () => void,
  ): Promise<Content> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const request = encodeRequest(args, limits);
      let running: Child | undefined;
      const stopWatching = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
      };
      const fail = (error: unknown): void => {
        stopWatching();
        reject(error);
        this.#waiters.delete(waiter);
        running?.kill();
      };
      const take = (child: Child): void => {
        running = child;
        onStart();
        child.send(request, maxReplyBytes(limits), (reply) => {
          stopWatching();
          if (typeof reply === "string") this.#release(child);
          try {
            resolve(contentOf(reply));
          } catch (error) {
            reject(error);
          }
        });
      };
      const waiter = { take, fail };
      const abort = (): void => fail(signal?.reason);
      const timer = setTimeout(() => fail(new TimeoutError(limits.timeoutMs)), limits.timeoutMs);
      signal?.addEventListener("abort", abort);
      this.#acquire(waiter);
    });
  }

  cool(): void {
    for (const { child } of this.#idle) child.kill();
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#sweeper);
    this.#warm.forget(this);
    await Promise.all([...this.#children].map((child) => child.close()));
  }

  #acquire(waiter: Waiter): void {
    const idle = this.#idle.pop();
    if (idle) {
      waiter.take(idle.child);
    } else {
      this.#waiters.add(waiter);
      this.#grow();
    }
  }

  #nextWaiter(): Waiter | undefined {
    const [waiter] = this.#waiters;
    if (waiter) this.#waiters.delete(waiter);
    return waiter;
  }

  #release(child: Child): void {
    const waiter = this.#nextWaiter();
    if (waiter) {
      waiter.take(child);
      return;
    }
    this.#idle.push({ child, since: performance.now() });
    this.#warm.touch(this);
    this.#sweeper ??= whenIdle(() => this.#retireIdle());
  }

  #grow(): void {
    while (this.#waiters.size > this.#loading && this.#children.size < MAX_CHILDREN) {
      try {
        this.#start();
      } catch (error) {
        this.#nextWaiter()?.fail(error);
      }
    }
  }

  #start(): void {
    if (this.#closed) throw new CallsealError("closed", "The seal is closed.");
    const onLoaded: OnReply = (greeting) => {
      clearTimeout(deadline);
      this.#loading--;
      try {
        contentOf(greeting);
        this.#release(child);
      } catch (error) {
        const message = `The tool's module did not load. ${error}`;
        this.#nextWaiter()?.fail(new CallsealError("runner_unavailable", message));
        child.kill();
      }
    };
    const child: Child = new Child(this.#file, onLoaded, () => {
      this.#children.delete(child);
      this.#idle = this.#idle.filter((idle) => idle.child !== child);
      this.#grow();
    });
    const deadline = setTimeout(() => child.kill(`took over ${MAX_START_MS} ms`), MAX_START_MS).unref();
    this.#children.add(child);
    this.#loading++;
  }

  /** Ends the children that a burst started, while fewer calls keep the pool warm. */
  #retireIdle(): void {
    for (const { child, since } of this.#idle) {
      if (performance.now() - since > IDLE_MS) child.kill();
    }
    this.#sweeper = this.#idle.length > 0 ? this.#sweeper?.refresh() : undefined;
  }
}

export function processRunner(pool: Pool, limits: RunLimits): Runner {
  return {
    ready: () => pool.warm(),
    run: (args, signal, onStart) => pool.run(args, limits, signal, onStart),
  };
}
