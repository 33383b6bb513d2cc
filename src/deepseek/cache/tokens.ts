/** An estimate for planning, never for billing: DeepSeek gives about 0.3 tokens to an English letter. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) * 0.3);
}
