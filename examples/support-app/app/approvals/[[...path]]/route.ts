import { support } from "@/lib/agent";

/** The managers' side: callseal's approval page and console, which take a passkey. */
async function handler(request: Request) {
  const { seal } = await support();
  return seal.handler(request);
}

export { handler as GET, handler as POST };
