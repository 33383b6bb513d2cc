/** Decoders differ in what stray characters they skip, so every one is given the strict alphabet only. */
export function strictBase64url(text: string): string {
  if (/^[\w-]*$/.test(text) && text.length % 4 !== 1) return text;
  throw new TypeError("The text is not base64url.");
}
