import { CallsealError } from "../errors.js";
import { Lazy, outsideRun } from "../lazy.js";
import type { Rule } from "../policy/index.js";
import { Registry, type Share } from "../shared.js";
import type { Jail, JailOptions } from "./jail.js";
import type { IsolatedJob } from "./job.js";
import type { Runner } from "./runner.js";

interface Closable {
  close(): Promise<void>;
}

/** Pools and jails, by everything that bounds them. */
const resources = new Registry<Closable>();

const ROOM_FOR_BUILDS = { memoryMb: 4096, maxProcesses: 2048 };

function unshared(value: Closable): Share<Closable> {
  return { value, leave: () => value.close() };
}

/**
 * A seal's runners. Each is loaded and started by the first call that needs it.
 * Seals share a jail, which runs each command afresh, but no child whose variables could hold another's data.
 */
export class Runners {
  readonly #byRule = new WeakMap<Rule, WeakMap<IsolatedJob, Lazy<Runner>>>();
  /** Tools that need the very same pool or jail use one share. */
  readonly #shares = new Map<string, Share<Closable>>();
  #closed = false;

  get(rule: Rule, work: IsolatedJob): Promise<Runner> {
    const byWork = this.#byRule.get(rule) ?? new WeakMap<IsolatedJob, Lazy<Runner>>();
    let runner = byWork.get(work);
    if (!runner) {
      runner = new Lazy(() => this.#open(rule, work));
      this.#byRule.set(rule, byWork.set(work, runner));
    }
    return runner.get();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#shares.values()].map((share) => share.leave()));
  }

  async #open(rule: Rule, work: IsolatedJob): Promise<Runner> {
    if (rule.runner === "process" && work.kind === "module") {
      const { Pool, processRunner } = await outsideRun(() => import("./process/pool.js"));
      const sharedAs = work.stateless ? () => rule.protectedPaths : undefined;
      return processRunner(
        this.#share(work.file, () => new Pool(work.file), sharedAs),
        rule,
      );
    }
    const jailFor = await this.#jailMaker(rule, work);
    return work.kind === "module"
      ? (await outsideRun(() => import("./jailed-module.js"))).jailedModuleRunner(jailFor, rule, work)
      : (await outsideRun(() => import("./command.js"))).commandRunner(jailFor, rule, work);
  }

  async #jailMaker(rule: Rule, { kind }: IsolatedJob): Promise<(options: JailOptions) => Jail> {
    const { runner, image, allowedDomains, privateHosts, protectedPaths: hidden } = rule;
    let create: (options: JailOptions) => Jail;
    if (runner === "sandbox") {
      const { createSandbox } = await outsideRun(() => import("./sandbox/index.js"));
      const limits = kind === "command" && ROOM_FOR_BUILDS;
      create = (options) => createSandbox({ ...options, ...limits, allowedDomains, privateHosts });
    } else if (runner === "container" && image) {
      const { createContainer } = await outsideRun(() => import("./container/index.js"));
      create = (options) => createContainer({ ...options, image });
    } else {
      throw new CallsealError("runner_unavailable", `The ${runner} runner cannot run this kind of tool.`);
    }
    const { surroundingsOf } = await outsideRun(() => import("./sandbox/layout.js"));
    return (options) =>
      this.#share(
        JSON.stringify([runner, kind, image, allowedDomains, privateHosts, hidden, options]),
        () => create({ ...options, hidden }),
        () => surroundingsOf(options),
      );
  }

  /** Other seals get the same resource if `key` and what `sharedAs` gives are equal. Without that, it is this seal's alone. */
  #share<Resource extends Closable>(key: string, create: () => Resource, sharedAs?: () => unknown): Resource {
    if (this.#closed) throw new CallsealError("closed", "The seal is closed.");
    let share = this.#shares.get(key);
    if (!share) {
      share = sharedAs ? resources.join(JSON.stringify([key, sharedAs()]), create) : unshared(create());
      this.#shares.set(key, share);
    }
    return share.value as Resource;
  }
}
