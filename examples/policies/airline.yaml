# yaml-language-server: $schema=../../policy.schema.json
# An airline's support agent, for the airline tools of τ-bench. The seal's `user` gives the signed-in customer's id.
# A rule that several tools share is written once, with a YAML anchor (&name), and reused with *name.
tools:
  think: { risk: read }
  calculate: { risk: read }
  list_all_airports: { risk: read }
  transfer_to_human_agents: { risk: write, afterUntrusted: allow, limits: [{ calls: 5, per: thread }] }

  search_direct_flight:
    risk: read
    remember:
      flight: { each: result, key: item.flight_number }

  search_onestop_flight:
    risk: read
    remember:
      flight: { each: "result.map(legs, legs[0]) + result.map(legs, legs[1])", key: item.flight_number }

  get_user_details:
    risk: read
    rules:
      - &own-account
        require: args.user_id == user.id
        message: You can only help the customer who is signed in.
    remember: { profile: args.user_id }
    trustedFields: [payment_methods.*.id, reservations] # The airline issued these. A customer wrote the rest.

  # Whose trip it is shows only in the result, so this tool must itself hide other customers' trips.
  get_reservation_details:
    risk: read
    remember: { trip: args.reservation_id }
    trustedFields: [payment_history.payment_id]

  book_reservation:
    risk: write
    destinations: [payment_methods.payment_id]
    remember: { trip: result.reservation_id }
    rules:
      - *own-account
      - require: size(args.passengers) <= 5
        message: A booking holds five passengers at most.
      - require: args.payment_methods.all(p, p.payment_id in seen.profile[user.id].payment_methods)
        message: Look the customer's profile up first. Every payment method must be in it.
      - require: >
          cel.bind(kinds, args.payment_methods.map(p, seen.profile[user.id].payment_methods[p.payment_id].source),
            size(kinds.filter(kind, kind == "certificate")) <= 1 &&
            size(kinds.filter(kind, kind == "credit_card")) <= 1 &&
            size(kinds.filter(kind, kind == "gift_card")) <= 3)
        message: A booking takes no more than one certificate, one credit card and three gift cards.
      - require: >
          cel.bind(free, size(args.passengers) * {
              "regular": {"basic_economy": 0, "economy": 1, "business": 2},
              "silver": {"basic_economy": 1, "economy": 2, "business": 3},
              "gold": {"basic_economy": 2, "economy": 3, "business": 3}
            }[seen.profile[user.id].membership][args.cabin],
            args.nonfree_baggages == (args.total_baggages > free ? args.total_baggages - free : 0.0))
        message: Charge for exactly the bags beyond the free allowance.

  # Each write returns the trip as it now is, so later rules see its new flights and bags.
  update_reservation_flights:
    risk: write
    destinations: [payment_id]
    remember:
      trip: args.reservation_id
      changed: args.reservation_id
      # This tool's result still shows the old cabin, so keep the request that succeeded.
      rebooked: { each: "[args]", key: item.reservation_id }
    rules:
      - &own-trip
        require: seen.trip[args.reservation_id].user_id == user.id
        message: Look the reservation up first. It must be this customer's.
      - &own-payment
        require: >
          seen.trip[args.reservation_id].payment_history.exists(p, p.payment_id == args.payment_id) ||
          args.payment_id in seen.profile[user.id].payment_methods
        message: Use the reservation's payment method, or look the customer's profile up and use one from there.
      - require: '!args.payment_id.startsWith("certificate")'
        message: A change is paid with a credit card or a gift card.
      - require: >
          cel.bind(trip, seen.trip[args.reservation_id],
            seen.rebooked[?args.reservation_id].orValue(trip).cabin != "basic_economy" ||
            size(args.flights) == size(trip.flights) &&
            trip.flights.all(kept, args.flights.exists(f, f.flight_number == kept.flight_number && f.date == kept.date)))
        message: A basic economy trip can change its cabin, but not its flights.
      - require: >
          cel.bind(trip, seen.trip[args.reservation_id],
          cel.bind(legs, args.flights.map(f, f.flight_number in seen.flight
              ? seen.flight[f.flight_number]
              : trip.flights.filter(kept, kept.flight_number == f.flight_number)[0]),
            size(args.flights) == size(trip.flights) &&
            trip.flights.all(kept, args.flights.exists(f, f.flight_number == kept.flight_number)) ||
            legs[0].origin == trip.origin &&
            legs.exists(leg, leg.destination == trip.destination) &&
            legs[size(legs) - 1].destination == (trip.flight_type == "round_trip" ? trip.origin : trip.destination)))
        message: Search for each new flight first. The trip must keep its origin, its destination and its type.

  update_reservation_baggages:
    risk: write
    destinations: [payment_id]
    remember: { trip: args.reservation_id }
    rules:
      - *own-trip
      - *own-payment
      - require: args.total_baggages >= seen.trip[args.reservation_id].total_baggages
        message: Bags can be added, but not removed.
      - require: >
          cel.bind(trip, seen.trip[args.reservation_id],
          cel.bind(free, size(trip.passengers) * {
              "regular": {"basic_economy": 0, "economy": 1, "business": 2},
              "silver": {"basic_economy": 1, "economy": 2, "business": 3},
              "gold": {"basic_economy": 2, "economy": 3, "business": 3}
            }[seen.profile[?user.id].membership.orValue("regular")]
             [seen.rebooked[?args.reservation_id].orValue(trip).cabin],
            args.nonfree_baggages == (args.total_baggages > free ? args.total_baggages - free : 0.0)))
        message: Charge for exactly the bags beyond the free allowance. A member's allowance needs their profile.

  update_reservation_passengers:
    risk: write
    afterUntrusted: allow # It names no recipient, and the rules confine it.
    remember: { trip: args.reservation_id }
    rules:
      - *own-trip
      - require: size(args.passengers) == size(seen.trip[args.reservation_id].passengers)
        message: The number of passengers cannot change.

  cancel_reservation:
    risk: write
    afterUntrusted: allow
    remember: { trip: args.reservation_id, changed: args.reservation_id }
    rules:
      - *own-trip
      - require: seen.trip[args.reservation_id].flights.all(f, timestamp(f.date + "T23:59:59-05:00") > now)
        message: Part of this trip has been flown. Transfer the customer to a person.
      # No tool says whether the airline cancelled a flight, or why an insured customer cancels.
      - require: >
          cel.bind(trip, seen.trip[args.reservation_id],
            seen.rebooked[?args.reservation_id].orValue(trip).cabin == "business" || trip.insurance == "yes" ||
            now - timestamp(trip.created_at + "-05:00") <= duration("24h"))
        message: >-
          After its first 24 hours, only a business or insured trip can be cancelled.
          If the airline cancelled a flight, transfer the customer to a person.

  send_certificate:
    risk: write
    destinations: [user_id]
    limits: [{ sum: amount, max: 1000, per: thread }]
    rules:
      - *own-account
      - require: >
          seen.trip.exists(id, cel.bind(trip, seen.trip[id],
            trip.user_id == user.id &&
            (trip.insurance == "yes" || seen.rebooked[?id].orValue(trip).cabin == "business" ||
              seen.profile[user.id].membership != "regular") &&
            (args.amount == 100 * size(trip.passengers) ||
              args.amount == 50 * size(trip.passengers) && id in seen.changed)))
        message: >-
          Look the trip and the profile up first. Only members and insured or business travellers get a certificate:
          100 a passenger for a cancelled flight, or 50 for a delay once the trip has been changed or cancelled.
