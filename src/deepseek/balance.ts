import { z } from "zod";
import { checkOptions } from "../check-options.js";
import { API_OPTIONS, type ApiOptions, connect, readReply } from "./plain-api.js";

export interface Balance {
  /** Whether it is enough for requests. */
  available: boolean;
  /** Amounts stay decimal strings, as the API gives them. */
  balances: { currency: string; total: string; granted: string; toppedUp: string }[];
}

const REPLY = z.object({
  is_available: z.boolean(),
  balance_infos: z.array(
    z.object({
      currency: z.string(),
      total_balance: z.string(),
      granted_balance: z.string(),
      topped_up_balance: z.string(),
    }),
  ),
});

export async function getBalance(options: ApiOptions = {}): Promise<Balance> {
  const { signal } = checkOptions("getBalance", API_OPTIONS, options);
  const reply = await readReply(await connect(options)("/user/balance", undefined, signal), REPLY);
  return {
    available: reply.is_available,
    balances: reply.balance_infos.map((info) => ({
      currency: info.currency,
      total: info.total_balance,
      granted: info.granted_balance,
      toppedUp: info.topped_up_balance,
    })),
  };
}
