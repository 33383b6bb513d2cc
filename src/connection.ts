// A seal's way to its authority. Seals of one agent on one store share it, and it is closed when none uses it.
import { setMaxListeners } from "node:events";
import { CallsealError, messageOf } from "./errors.js";
import { Lazy } from "./lazy.js";
import type { Authority } from "./protocol/authority.js";
import { InFlight } from "./service/in-flight.js";
import { Registry, type Share, whenIdle } from "./shared.js";
import { contentOf, homeFiles, identityOf } from "./store/home.js";
import { ownKeyFile } from "./store/project.js";
import type { Target } from "./target.js";

async function openAuthority({ home, project, service, ...hosting }: Target): Promise<Authority> {
  return service
    ? (await import("./connect.js")).connect(service, home, project)
    : (await import("./protocol/embedded.js")).openEmbeddedAuthority(home, project, hosting);
}

function keysOf({ home, project, service, postgres }: Target): string {
  if (postgres) return "";
  const { agentKey, serviceKey } = homeFiles(home);
  const files = [agentKey, serviceKey, project && ownKeyFile(home, project), service?.agentKey];
  return files.map((file) => file && contentOf(file)).join();
}

class SharedAuthority {
  readonly #target: Target;
  readonly #database: string;
  readonly #authority = new Lazy(() => this.#open());
  #opened: { keys: string; database: string | undefined } | undefined;
  #timer: NodeJS.Timeout | undefined;
  #uses = 0;
  #running = 0;
  #expired = false;
  #closing: Promise<void> | undefined;

  constructor(target: Target) {
    this.#target = target;
    this.#database = homeFiles(target.home).database;
  }

  /** False once it is closed, or its database is no longer the home's. */
  get isUsable(): boolean {
    const database = this.#opened?.database;
    return !this.#closing && (database === undefined || database === identityOf(this.#database));
  }

  /** A new seal gets the keys that the files hold now. */
  get takesNewSeals(): boolean {
    return this.isUsable && !this.#expired && (!this.#opened || this.#opened.keys === keysOf(this.#target));
  }

  get(): Promise<Authority> {
    this.#touch();
    return this.#authority.get();
  }

  /** It is not idle until `work` has ended. */
  async hold<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#running++;
    try {
      return await work();
    } finally {
      this.#running--;
      this.#touch();
    }
  }

  async flush(): Promise<void> {
    const authority = await this.#authority.ifOpen();
    await (this.#closing ?? authority?.flush());
  }

  close(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#closing ??= this.#authority.ifOpen().then((authority) => authority?.close());
    return this.#closing;
  }

  async #open(): Promise<Authority> {
    const authority = await openAuthority(this.#target);
    const database = this.#target.postgres ? undefined : authority.canClose && identityOf(this.#database);
    this.#opened = { keys: keysOf(this.#target), database };
    if (this.#closing) return authority;
    if (authority.canClose) this.#timer = whenIdle(() => void this.#closeIfIdle(authority).catch(() => {}));
    // A client's sockets close by themselves. Its seals keep the service's key that they learned, and later ones ask again.
    else
      whenIdle(() => {
        this.#expired = true;
      });
    return authority;
  }

  #touch(): void {
    this.#uses++;
    this.#timer?.refresh();
  }

  async #closeIfIdle(authority: Authority): Promise<void> {
    this.#timer?.refresh();
    const uses = this.#uses;
    if (this.#running === 0 && (await authority.canClose?.()) && uses === this.#uses) await this.close();
  }
}

const authorities = new Registry<SharedAuthority>();

export class Connection {
  readonly #target: Target;
  readonly #inFlight = new InFlight();
  readonly #closed = new AbortController();
  #joined: { share: Share<SharedAuthority>; own: Lazy<Authority> } | undefined;

  constructor(target: Target) {
    this.#target = target;
    // Each call that waits for a person listens.
    setMaxListeners(0, this.#closed.signal);
  }

  /** This seal's authority. It is opened on first use, and again after it was closed for idleness. */
  async get(): Promise<Authority> {
    this.#closed.signal.throwIfAborted();
    const { share, own } = this.#join();
    await share.value.get();
    return own.get();
  }

  /** Answers a request for the pages or the console. A visitor is never told why the store failed. */
  async handle(request: Request): Promise<Response> {
    if (!this.#target.url)
      throw new CallsealError("invalid_option", 'seal.handler needs the option "url": where it is mounted.');
    if (typeof request?.url !== "string" || typeof request.headers?.get !== "function")
      throw new CallsealError("invalid_option", "seal.handler takes a Web-standard Request.");
    try {
      return (await this.#inFlight.run(() => this.#use(async ({ handle }) => handle?.(request)))) as Response;
    } catch (error) {
      console.error(`callseal: ${messageOf(error)}`);
      return (await import("./service/http/errors.js")).answerUnavailable(request);
    }
  }

  /** Waits for this seal's calls, writes its records, and ends its waits. Other seals carry on. */
  async close(): Promise<void> {
    await this.#inFlight.close();
    this.#closed.abort(new CallsealError("closed", "The seal is closed."));
    const share = this.#joined?.share;
    await share?.leave();
    await share?.value.flush();
  }

  #join(): { share: Share<SharedAuthority>; own: Lazy<Authority> } {
    if (this.#joined?.share.value.isUsable) return this.#joined;
    this.#joined?.share.leave().catch(() => {});
    const target = this.#target;
    const share = authorities.join(
      JSON.stringify(target),
      () => new SharedAuthority(target),
      (shared) => shared.takesNewSeals,
    );
    this.#joined = { share, own: new Lazy(async () => this.#own(share.value, await share.value.get())) };
    return this.#joined;
  }

  #own(shared: SharedAuthority, authority: Authority): Authority {
    return {
      ...authority,
      whileOpen: (work) => this.#inFlight.run(() => shared.hold(() => authority.whileOpen(work))),
      // These two follow `onApproval`, which may have outlasted the authority that the call began with.
      settled: (id, signal) => this.#settled(id, signal),
      reject: (...given) => this.#use((current) => current.reject(...given)),
      close: () => this.close(),
    };
  }

  async #settled(id: string, signal: AbortSignal | undefined): Promise<void> {
    const closed = this.#closed.signal;
    try {
      await this.#use((authority) =>
        authority.settled(id, signal ? AbortSignal.any([signal, closed]) : closed),
      );
    } catch (error) {
      if (!closed.aborted || signal?.aborted) throw error;
      throw new CallsealError("closed", "The seal was closed while a call awaited approval.");
    }
  }

  async #use<Result>(work: (authority: Authority) => Promise<Result>): Promise<Result> {
    this.#closed.signal.throwIfAborted();
    const shared = this.#join().share.value;
    return shared.hold(async () => work(await shared.get()));
  }
}
