import { replayCall } from "../../policy/authoring/replay.js";
import { loadPolicy } from "../../policy/load/load.js";
import { resolveHome } from "../../store/home.js";
import type { LogOptions } from "../audit/agent.js";
import { eachCall } from "./recorded.js";
import { Tally } from "./tally.js";

export async function diff(file: string, options: LogOptions): Promise<void> {
  const policy = loadPolicy(file, { home: resolveHome(options.home) });
  const changed = new Tally();
  const inexact = new Tally();
  let same = 0;
  await eachCall(options, ({ tool, kept: logged, reason }) => {
    if (!logged) return inexact.add(tool, `no arguments were kept (${reason})`);
    const now = replayCall(policy, tool, logged);
    const change = `${logged.verdict} -> ${now.verdict} (${now.reason})`;
    if (now.lacks) inexact.add(tool, `cannot tell, since the log lacks ${now.lacks}`, logged.args);
    else if (!now.exact) inexact.add(tool, `perhaps ${change}`, logged.args);
    else if (now.verdict !== logged.verdict) changed.add(tool, change, logged.args);
    else same++;
  });
  console.log(`Calls: ${same + changed.total + inexact.total}. Unchanged: ${same}.`);
  changed.print("Changed");
  inexact.print("Could not be replayed exactly");
}
