/** One thing that happened. It never holds a path, a header or a body, which is where secrets travel. */
export interface LogEntry {
  level: "info" | "error";
  event: string;
  [field: string]: string | number;
}

export type Logger = (entry: LogEntry) => void;

const MAX_UNREAD_BYTES = 16 * 2 ** 20;

/** JSON Lines, with one write for each turn of the event loop. Lines are dropped while the reader is far behind. */
export function jsonLines(stream: NodeJS.WriteStream): Logger {
  let lines = "";
  let clock = { ms: 0, time: "" };
  function flush(): void {
    if (stream.writableLength < MAX_UNREAD_BYTES) stream.write(lines);
    lines = "";
  }
  return (entry) => {
    if (lines === "") setImmediate(flush);
    const ms = Date.now();
    if (ms !== clock.ms) clock = { ms, time: new Date(ms).toISOString() };
    lines += `{"time":"${clock.time}",${JSON.stringify(entry).slice(1)}\n`;
  };
}

export function errorsOnly(log: Logger): Logger {
  return (entry) => {
    if (entry.level === "error") log(entry);
  };
}
