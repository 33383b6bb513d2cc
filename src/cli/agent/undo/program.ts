// Runs in the sandbox. Usage: program.js STORE NAME KNOWN [BEFORE AFTER], where the last two ask for a restore.
import { readSnapshot, restore, takeSnapshot } from "./snapshot.js";

const [store = "", name = "", known, before, after] = process.argv.slice(2);
try {
  const now = takeSnapshot(store, name, known ? readSnapshot(store, known) : new Map());
  const left =
    before && after ? restore(store, readSnapshot(store, before), readSnapshot(store, after), now) : [];
  console.log(JSON.stringify(left));
} catch (error) {
  console.error(Object(error).message);
  process.exitCode = 1;
}
