import { expect, test } from "vitest";
import { draftTool } from "../../dist/internals/policy.js";

const text = { type: "string" };
const draft = (name, description, properties = {}, annotations = undefined) =>
  draftTool({
    name,
    description,
    annotations,
    inputSchema: { type: "object", properties, required: Object.keys(properties) },
  }).policy;

test.each([
  ["read", "get_post", "Get a post by its id."],
  ["read", "order_status", "Returns the status and labels of an order."],
  ["read", "slack_list_channels", "List the public channels."],
  ["read", "search_python_docs", "Searches the manual."],
  ["read", "list_deleted_files", "Lists deleted files. It does not delete or restore them."],
  ["read", "weather.get", ""],
  ["read", "vat", "Use this tool to calculate the tax."],
  ["write", "cancel_subscription", "Cancel a subscription."],
  ["write", "return_item", "Return an item."],
  ["write", "check_in", "Check in a guest."],
  ["write", "get_or_create_user", "Gets a user."],
  ["write", "find_and_refund", ""],
  ["write", "get_next_message", "Gets the next message and marks it as read."],
  ["write", "get_report", "Get a report. Also emails it to the team."],
  ["write", "get_quote", "Get a quote. The card will be charged."],
  ["write", "order_pizza", "Returns the confirmation."],
  ["write", "process_refund", "Returns the refund's id."],
  ["write", "provide_refund", "Provide a refund."],
  ["write", "give_discount", "Give the customer a discount."],
  ["write", "tell_customer", "Tell the customer something."],
  ["read", "current_time", "Returns the time."],
  ["write", "remove_item_from_cart", "Removes an item from the cart."],
  ["write", "fetch_mail", "Fetch mail.", { mark_as_read: { type: "boolean" } }],
  ["destructive", "notes", "Get notes.", { action: { type: "string", enum: ["list", "delete"] } }],
  ["destructive", "tidy", "Permanently deletes old records."],
  ["destructive", "read_once", "Reads a note, then deletes it."],
  ["destructive", "drop_table", ""],
  ["code_exec", "sandbox", "Runs Python code."],
])("init drafts as %s: %s", (risk, ...tool) => {
  expect(draft(...tool)).toEqual({ risk, ...(risk === "code_exec" && { approval: "passkey" }) });
});

test.each([
  ["frobnicate", ""],
  ["provision_vm", "Returns the new machine's id."],
  ["query_database", ""],
  ["search_rows", "Search the rows.", { sql: text }],
  ["get_token", "Get a token.", {}, { readOnlyHint: false }],
])("a person signs %s, whose effect nothing tells", (...tool) => {
  expect(draft(...tool)).toEqual({ risk: "write", approval: "passkey" });
});

test("a destination is who receives something, and never a filter or a date", () => {
  expect(draft("search_mail", "Search mail.", { to: text, email: text })).toEqual({ risk: "read" });
  const properties = {
    email_id: text,
    date_to: text,
    payment_method_id: text,
    payment_method: text,
    who: { type: "string", format: "email" },
    target: { type: "string", description: "The recipient of the invoice." },
  };
  expect(draft("create_invoice", "", properties).destinations).toEqual([
    "payment_method_id",
    "who",
    "target",
  ]);
});
