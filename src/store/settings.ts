import { first, run, type SqlTask } from "./sql.js";

export function* setting(name: string): SqlTask<string | undefined> {
  return (yield* first<{ value: string }>`select value from settings where name = ${name}`)?.value;
}

export function saveSetting(name: string, value: string): SqlTask {
  return run`insert into settings (name, value) values (${name}, ${value})
    on conflict (name) do update set value = excluded.value`;
}
