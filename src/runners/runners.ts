import { CallsealError } from "../errors.js";
import { Lazy, outsideRun } from "../lazy.js";
import type { Rule } from "../policy/index.js";
import type { Jail, JailOptions } from "./jail.js";
import type { IsolatedJob } from "./job.js";
import type { Runner } from "./runner.js";

interface Closable {
  close(): Promise<void>;
}

/** A seal's runners. Each is loaded and started by the first call that needs it. */
export class Runners {
  readonly #byRule = new WeakMap<Rule, WeakMap<IsolatedJob, Lazy<Runner>>>();
  /** Pools and jails. Tools that need the very same one share it. */
  readonly #resources = new Map<string, Closable>();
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
    await Promise.all([...this.#resources.values()].map((resource) => resource.close()));
  }

  async #open(rule: Rule, work: IsolatedJob): Promise<Runner> {
    if (rule.runner === "process" && work.kind === "module") {
      const { Pool, processRunner } = await outsideRun(() => import("./process/pool.js"));
      return processRunner(
        this.#share(work.file, () => new Pool(work.file)),
        rule,
      );
    }
    const jailFor = await this.#jailMaker(rule);
    return work.kind === "module"
      ? (await outsideRun(() => import("./jailed-module.js"))).jailedModuleRunner(jailFor, rule, work)
      : (await outsideRun(() => import("./command.js"))).commandRunner(jailFor, rule, work);
  }

  async #jailMaker(rule: Rule): Promise<(options: JailOptions) => Jail> {
    const { runner, image, allowedDomains, protectedPaths: hidden } = rule;
    let create: (options: JailOptions) => Jail;
    if (runner === "sandbox") {
      const { createSandbox } = await outsideRun(() => import("./sandbox/index.js"));
      create = (options) =>
        createSandbox({
          ...options,
          ...(allowedDomains.length > 0 && { allowedDomains, backend: "sandbox-runtime" }),
        });
    } else if (runner === "container" && image) {
      const { createContainer } = await outsideRun(() => import("./container/index.js"));
      create = (options) => createContainer({ ...options, image });
    } else {
      throw new CallsealError("runner_unavailable", `The ${runner} runner cannot run this kind of tool.`);
    }
    return (options) =>
      this.#share(JSON.stringify([runner, image, allowedDomains, options]), () =>
        create({ ...options, hidden }),
      );
  }

  #share<Resource extends Closable>(key: string, create: () => Resource): Resource {
    if (this.#closed) throw new CallsealError("closed", "The seal is closed.");
    const resource = this.#resources.get(key) ?? create();
    this.#resources.set(key, resource);
    return resource as Resource;
  }
}
