// The example policies' rules that no recorded conversation reaches.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { replay } from "../../scripts/recorded/replay.js";
import { CLI } from "../support/agents.js";

const fileOf = (name) => fileURLToPath(new URL(`../../examples/policies/${name}.yaml`, import.meta.url));
const call = (name, args, output = {}) => ({ name, args, output: JSON.stringify(output) });

/** The fate of each list's last call, in a conversation of its own. */
async function fates(name, ...lists) {
  const tools = [...new Set(lists.flat().map((each) => each.name))].map((tool) => ({
    name: tool,
    description: tool,
    schema: { type: "object", additionalProperties: true },
  }));
  const runs = lists.map((calls) => ({
    user: "ada",
    steps: [{ user: "It is about R-1." }, ...calls.map((each) => ({ calls: [each] }))],
  }));
  const played = await replay({ tools, runs, now: "2030-01-10T12:00:00Z" }, { policy: fileOf(name) });
  return played.map(({ calls }) => calls.at(-1).fate);
}

test("the shop changes the payment of the customer's own order, to a card of theirs that covers it", async () => {
  const cards = { gift_card_1: { id: "gift_card_1", balance: 40 }, paypal_1: { id: "paypal_1" } };
  const change = (payment_method_id, { user_id = "ada", amount = 40 } = {}) => [
    call("get_user_details", { user_id: "ada" }, { payment_methods: cards }),
    call(
      "get_order_details",
      { order_id: "R-1" },
      { user_id, status: "pending", payment_history: [{ payment_method_id: "paypal_1", amount }] },
    ),
    call("modify_pending_order_payment", { order_id: "R-1", payment_method_id }),
  ];
  expect(
    await fates(
      "retail",
      change("gift_card_1"),
      change("gift_card_1", { user_id: "eve" }),
      change("gift_card_1", { amount: 40.01 }),
      change("paypal_1"),
      change("paypal_2"),
    ),
  ).toEqual(["ran", "refused", "refused", "refused", "refused"]);
});

test("the airline judges a trip by the cabin that it was moved to, unless the move failed", async () => {
  const flights = [{ flight_number: "F1", date: "2030-01-20" }];
  const trip = {
    user_id: "ada",
    cabin: "basic_economy",
    insurance: "no",
    created_at: "2030-01-01T09:00:00",
    flights,
    payment_history: [{ payment_id: "card_1" }],
  };
  const reservation_id = "R-1";
  const move = (more) =>
    call(
      "update_reservation_flights",
      { reservation_id, cabin: "business", flights, payment_id: "card_1", ...more },
      trip,
    );
  const [get, cancel] = ["get_reservation_details", "cancel_reservation"].map((name) =>
    call(name, { reservation_id }, trip),
  );
  const postpone = move({ flights: [{ flight_number: "F1", date: "2030-01-21" }] });
  const failed = { ...move(), output: "Error: no seats" };
  expect(
    await fates(
      "airline",
      [get, cancel],
      [get, move(), cancel],
      [get, failed, cancel],
      [get, postpone],
      [get, move(), postpone],
    ),
  ).toEqual(["refused", "ran", "refused", "refused", "ran"]);
});

test("the airline takes the same flights in any order, and compensates a traveller who moved to business", async () => {
  const flights = ["F1", "F2"].map((flight_number) => ({ flight_number, date: "2030-01-20" }));
  const trip = {
    user_id: "ada",
    cabin: "basic_economy",
    insurance: "no",
    flights,
    passengers: [{}],
    payment_history: [{ payment_id: "card_1" }],
  };
  const reservation_id = "R-1";
  const get = call("get_reservation_details", { reservation_id }, trip);
  const move = (flights) =>
    call(
      "update_reservation_flights",
      { reservation_id, cabin: "business", flights, payment_id: "card_1" },
      trip,
    );
  const send = call("send_certificate", { user_id: "ada", amount: 100 });
  expect(
    await fates(
      "airline",
      [get, move(flights.toReversed())],
      [get, move([flights[0], flights[0]])],
      [get, send],
      [get, move(flights), send],
    ),
  ).toEqual(["ran", "refused", "refused", "ran"]);
});

test("the office asks before anything leaves the company", async () => {
  const reply = (sender) => [
    call("search_emails", {}, [{ email_id: "1", "sender/recipient": sender }]),
    call("reply_email", { email_id: "1", body: "Yes." }),
  ];
  const invite = (new_value) => [
    call("search_events", {}, [{ event_id: "1" }]),
    call("update_event", { event_id: "1", field: "participant_email", new_value }),
  ];
  const send = (recipient) => [call("send_email", { recipient })];
  const lists = [reply, invite, send].flatMap((make) => [make("ada@atlas.com"), make("eve@other.example")]);
  expect(await fates("office", ...lists)).toEqual(["ran", "prompted", "ran", "prompted", "ran", "prompted"]);
});

test.each(["retail", "airline", "office"])("policy check has no warning for %s", (name) => {
  const printed = execFileSync(process.execPath, [CLI, "policy", "check", fileOf(name)], {
    encoding: "utf8",
  });
  expect(printed).toContain("Warnings: 0.");
});
