// A lock file lies in the project, where a tool might rewrite it. So it counts only while it equals the copy
// that was accepted, which is kept in callseal's home, out of the tools' reach.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { CallsealError } from "../errors.js";
import { type Change, changesBetween, type Pins, readPins, writePins } from "./pins.js";

const OFFER = /^offered-(.+)\.json$/;

export interface Review {
  /** Whether the changes come from the lock file or from the servers. */
  source: "file" | "servers";
  changes: Change[];
  /** Accepts exactly `changes`, whatever has been written since. */
  accept(): void;
}

export class Lock {
  readonly file: string;
  readonly #folder: string;
  readonly #acceptedFile: string;

  constructor(file: string | undefined, home: string) {
    this.file = resolve(file ?? "mcp.lock.json");
    this.#folder = join(home, "mcp", createHash("sha256").update(this.file).digest("hex"));
    this.#acceptedFile = join(this.#folder, "accepted.json");
  }

  /** Throws unless the lock file says what was last accepted. */
  accepted(): Pins {
    const accepted = readPins(this.#acceptedFile);
    if (changesBetween(accepted, readPins(this.file)).length === 0) return accepted;
    throw new CallsealError(
      "verification_failed",
      `${this.file} is not what was last accepted on this machine. ${this.advice}`,
    );
  }

  get advice(): string {
    return `To see the difference, run: npx callseal mcp accept --lock ${JSON.stringify(this.file)}`;
  }

  /** Compares a server's tools with their pins, and keeps them for a review if they differ. */
  compare(server: string, offered: Pins, accepted: Pins): Change[] {
    const changes = changesBetween(
      new Map([...accepted].filter(([name]) => belongsTo(server, name))),
      offered,
    );
    const file = join(this.#folder, `offered-${server}.json`);
    if (changes.length === 0) rmSync(file, { force: true });
    else this.#keep(file, offered);
    return changes;
  }

  /** An edited lock file is reviewed alone, so that accepting it never takes in a server's change too. */
  review(): Review {
    const accepted = readPins(this.#acceptedFile);
    const written = readPins(this.file);
    const edited = changesBetween(accepted, written).length > 0;
    const offers = existsSync(this.#folder)
      ? readdirSync(this.#folder).filter((name) => OFFER.test(name))
      : [];
    if (!edited && offers.length === 0 && !existsSync(this.file)) {
      throw new CallsealError(
        "not_found",
        `No server has offered tools for ${this.file}. Run your agent once, or check --lock and --home.`,
      );
    }
    const next = edited ? written : offers.reduce((pins, offer) => this.#withOffer(pins, offer), accepted);
    return {
      source: edited ? "file" : "servers",
      changes: changesBetween(accepted, next),
      accept: () => {
        if (!edited) writePins(this.file, next);
        this.#keep(this.#acceptedFile, next);
        for (const offer of offers) rmSync(join(this.#folder, offer), { force: true });
      },
    };
  }

  #withOffer(pins: Pins, offer: string): Pins {
    const others = [...pins].filter(([name]) => !belongsTo(offer.replace(OFFER, "$1"), name));
    return new Map([...others, ...readPins(join(this.#folder, offer))]);
  }

  #keep(file: string, pins: Pins): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writePins(file, pins);
  }
}

function belongsTo(server: string, tool: string): boolean {
  return tool.startsWith(`${server}_`);
}
