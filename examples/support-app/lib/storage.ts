// The shop's own data: in PostgreSQL if there is one, and otherwise in memory.
import { type BaseCheckpointSaver, MemorySaver } from "@langchain/langgraph";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import pg from "pg";

const ORDERS = [
  { id: "A-1001", customer: "customer-a", item: "Desk lamp", paid: 45, card_id: "card-4242" },
  { id: "A-1002", customer: "customer-a", item: "Headphones", paid: 180, card_id: "card-4242" },
  { id: "A-1003", customer: "customer-a", item: "Standing desk", paid: 640, card_id: "card-4242" },
  { id: "B-2001", customer: "customer-b", item: "Keyboard", paid: 90, card_id: "card-1881" },
  { id: "B-2002", customer: "customer-b", item: "Monitor", paid: 720, card_id: "card-1881" },
];

export interface Order {
  id: string;
  customer: string;
  item: string;
  refundable: number;
  payments: { card_id: string; amount: number }[];
}

export interface Storage {
  checkpointer: BaseCheckpointSaver;
  refunded(order: string): Promise<number>;
  /** Where a real shop calls its payment provider. */
  refund(order: string, amount: number): Promise<unknown>;
}

export function ordersOf(storage: Storage, customer: string): Promise<Order[]> {
  const own = ORDERS.filter((order) => order.customer === customer);
  return Promise.all(
    own.map(async ({ paid, card_id, ...order }) => ({
      ...order,
      refundable: Number((paid - (await storage.refunded(order.id))).toFixed(2)),
      payments: [{ card_id, amount: paid }],
    })),
  );
}

export function inMemory(): Storage {
  const totals = new Map<string, number>();
  return {
    checkpointer: new MemorySaver(),
    refunded: async (order) => totals.get(order) ?? 0,
    refund: async (order, amount) => totals.set(order, (totals.get(order) ?? 0) + amount),
  };
}

export async function onPostgres(connectionString: string): Promise<Storage> {
  const pool = new pg.Pool({ connectionString }).on("error", console.error);
  const checkpointer = new PostgresSaver(pool);
  // Replicas that start together take turns to make the tables.
  const turn = await pool.connect();
  try {
    await turn.query("begin; select pg_advisory_xact_lock(hashtext('support-app'))");
    await checkpointer.setup();
    await turn.query("create table if not exists refunds (order_id text, amount numeric); commit");
  } finally {
    turn.release(true);
  }
  return {
    checkpointer,
    async refunded(order) {
      const { rows } = await pool.query("select sum(amount) from refunds where order_id = $1", [order]);
      return Number(rows[0].sum);
    },
    refund: (order, amount) => pool.query("insert into refunds values ($1, $2)", [order, amount]),
  };
}
