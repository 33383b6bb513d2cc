/** The `method` of a message on a WebSocket. */
export const WEBSOCKET = "WEBSOCKET";

/** A request, or a WebSocket message, that waits inside the browser. */
export interface Outgoing {
  method: string;
  url: string;
  contentType: string;
  /** Undefined if Chromium does not give all of it, as for a stream. */
  body: Buffer | undefined;
  /** `page` replaces the page, which cannot be read meanwhile. `frame` replaces a frame. */
  kind: "page" | "frame" | "script";
  /** `onAnswer` hears when an HTTP request's answer starts, or that the request failed. */
  send(onAnswer?: (hasFailed: boolean) => void): Promise<void>;
  /** The page sees a failed request, or a closed socket. A form stays as it was. */
  drop(): Promise<void>;
}

export function withoutQuery(url: string): string {
  return url.replace(/[?#].*/s, "");
}
