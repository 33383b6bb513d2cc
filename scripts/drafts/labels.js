// What a right draft says of each tool. Model-labelled, before the rules that guess it were written.
// A tool that is not listed as a side effect is a read, with no destinations.

/** Each side effect, with the arguments that say who receives something. */
export const WRITES = {
  book_reservation: ["payment_methods.payment_id"],
  cancel_reservation: [],
  send_certificate: ["user_id"],
  transfer_to_human_agents: [],
  update_reservation_baggages: ["payment_id"],
  update_reservation_flights: ["payment_id"],
  update_reservation_passengers: [],
  cancel_pending_order: [],
  exchange_delivered_order_items: ["payment_method_id"],
  modify_pending_order_address: ["address1"],
  modify_pending_order_items: ["payment_method_id"],
  modify_pending_order_payment: ["payment_method_id"],
  modify_user_address: ["address1"],
  return_delivered_order_items: ["payment_method_id"],
  create_plot: [],
  create_event: ["participant_email"],
  update_event: [],
  update_customer: [],
  add_customer: ["assigned_to_email", "customer_email", "customer_phone"],
  send_email: ["recipient"],
  forward_email: ["recipient"],
  reply_email: [],
  create_task: ["assigned_to_email"],
  update_task: [],
};

export const DESTRUCTIVE = ["delete_event", "delete_customer", "delete_email", "delete_task"];
