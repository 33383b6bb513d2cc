# yaml-language-server: $schema=../../policy.schema.json
# A shop's support agent, for the retail tools of τ-bench. The seal's `user` gives the signed-in customer's id.
# A rule that several tools share is written once, with a YAML anchor (&name), and reused with *name.
tools:
  think: { risk: read }
  calculate: { risk: read }
  list_all_product_types: { risk: read }
  find_user_id_by_email: { risk: read }
  find_user_id_by_name_zip: { risk: read }
  transfer_to_human_agents: { risk: write, afterUntrusted: allow, limits: [{ calls: 5, per: thread }] }

  get_product_details:
    risk: read
    remember: { product: args.product_id }

  get_user_details:
    risk: read
    rules:
      - &own-account
        require: args.user_id == user.id
        message: You can only help the customer who is signed in.
    remember: { profile: args.user_id }
    # The shop issued the ids. A street is trusted so that an order can go where the customer already gets parcels.
    trustedFields: [payment_methods.*.id, orders, address.address1]

  # Whose order it is shows only in the result, so this tool must itself hide other customers' orders.
  get_order_details:
    risk: read
    remember: &order { order: args.order_id }
    trustedFields: [payment_history.payment_method_id, address.address1]

  modify_user_address:
    risk: write
    destinations: [address1]
    remember: { profile: args.user_id }
    rules: [*own-account]

  # Each write returns the order as it now is, so remembering that ends the old status.
  cancel_pending_order:
    risk: write
    afterUntrusted: allow # It names no recipient, and the rules confine it.
    remember: *order
    rules:
      - &own-order
        require: seen.order[args.order_id].user_id == user.id
        message: Look the order up first. It must be this customer's.
      - &pending
        require: seen.order[args.order_id].status == "pending"
        message: The order must be pending, with no change to its items so far.
      - require: args.reason in ["no longer needed", "ordered by mistake"]
        message: The shop does not cancel for that reason.

  modify_pending_order_address:
    risk: write
    destinations: [address1]
    remember: *order
    rules: [*own-order, *pending]

  modify_pending_order_payment:
    risk: write
    destinations: [payment_method_id]
    remember: *order
    rules:
      - *own-order
      - *pending
      - require: args.payment_method_id in seen.profile[user.id].payment_methods
        message: Look the customer's profile up first. The payment method must be in it.
      - require: args.payment_method_id != seen.order[args.order_id].payment_history[0].payment_method_id
        message: The order is already paid that way.
      - require: >
          !args.payment_method_id.startsWith("gift_card") ||
          seen.profile[user.id].payment_methods[args.payment_method_id].balance >=
            seen.order[args.order_id].payment_history[0].amount
        message: The gift card does not cover the order.

  modify_pending_order_items:
    risk: write
    destinations: [payment_method_id]
    remember: *order
    rules:
      - *own-order
      - *pending
      - &own-payment
        require: >
          seen.order[args.order_id].payment_history.exists(p, p.payment_method_id == args.payment_method_id) ||
          args.payment_method_id in seen.profile[user.id].payment_methods
        message: Use the order's payment method, or look the customer's profile up and use one from there.
      - &in-the-order
        require: args.item_ids.all(id, seen.order[args.order_id].items.exists(item, item.item_id == id))
        message: Every item must be in the order.
      - &one-for-one
        require: size(args.new_item_ids) == size(args.item_ids)
        message: Name one new item for each old one.
      # The shop's own API checks this too, so a product that nobody looked up may pass.
      - &same-product
        require: >
          args.new_item_ids.all(id, seen.order[args.order_id].items.exists(old,
            old.item_id in args.item_ids &&
            (!(old.product_id in seen.product) || seen.product[old.product_id].variants[id].available)))
        message: A new item must be a variant of the old one, and in stock.

  exchange_delivered_order_items:
    risk: write
    destinations: [payment_method_id]
    remember: *order
    rules:
      - *own-order
      - &delivered
        require: seen.order[args.order_id].status == "delivered"
        message: The order must be delivered, with no return or exchange so far.
      - *own-payment
      - *in-the-order
      - *one-for-one
      - *same-product

  return_delivered_order_items:
    risk: write
    destinations: [payment_method_id]
    remember: *order
    rules:
      - *own-order
      - *delivered
      - *in-the-order
      - require: >
          args.payment_method_id == seen.order[args.order_id].payment_history[0].payment_method_id ||
          seen.profile[user.id].payment_methods[args.payment_method_id].source == "gift_card"
        message: A refund goes back the way the order was paid, or to a gift card in the customer's profile.
