import { quoted } from "../../policy/authoring/write.js";
import { printable } from "../../visible.js";

const MAX_GROUPS = 500;
const MAX_SHOWN = 200;
const OTHERS = "others";

/** Counts calls in a bounded number of groups, with one example of each. */
export class Tally {
  readonly #groups = new Map<string, { count: number; example: string }>();
  total = 0;

  add(tool: string, what: string, args?: object): void {
    const wanted = `${printable(tool, MAX_SHOWN)}: ${what}`;
    const label = this.#groups.has(wanted) || this.#groups.size < MAX_GROUPS ? wanted : OTHERS;
    const group = this.#groups.get(label) ?? {
      count: 0,
      example: args && label !== OTHERS ? `, such as ${printable(quoted(args), MAX_SHOWN)}` : "",
    };
    group.count++;
    this.#groups.set(label, group);
    this.total++;
  }

  print(title: string): void {
    if (this.total > 0) console.log(`${title}: ${this.total}.`);
    for (const [label, { count, example }] of this.#groups) console.log(`  ${count} × ${label}${example}`);
  }
}
