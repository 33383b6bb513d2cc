tools:
  get_order:
    risk: read
    remember: { order: args.id } # its result becomes seen.order[that id]
    trustedFields: [payments.card_id] # our database wrote these; a customer wrote the rest
  refund:
    risk: write
    summary: "Refund ${amount} on order {id}"
    remember: { order: args.id } # it returns the updated order
    destinations: [card_id]
    editable: [amount]
    limits: [{ sum: amount, max: 1000, per: 24h, by: user.id }]
    rules:
      - require: seen.order[args.id].customer == user.id
        message: Look the order up. It must be this customer's.
      - require: args.amount <= seen.order[args.id].refundable
        message: That is more than is left.
      - require: args.amount <= 20
        message: The customer confirms a refund of over $20.
        else: confirm
      - require: args.amount <= 500
        message: A manager signs a refund of over $500.
        else: passkey
        approvers: ["group:managers"]
