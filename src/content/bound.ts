/** Makes a function that lets `maxBytes` of text through in all, and marks each place where it cuts. */
export function textBudget(maxBytes: number): (text: string) => string {
  let left = maxBytes;
  return (text) => {
    const bytes = Buffer.byteLength(text);
    if (bytes <= left) {
      left -= bytes;
      return text;
    }
    // encodeInto stops before a character that would not fit whole.
    const { read, written } = new TextEncoder().encodeInto(text, new Uint8Array(left));
    left = 0;
    return `${text.slice(0, read)}\n[callseal cut ${bytes - written} bytes here: the limit is ${maxBytes}]`;
  };
}
