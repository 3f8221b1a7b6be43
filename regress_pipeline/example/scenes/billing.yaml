# Synthetic. The format is described in ../turns.py.
- ask: $ask
  calls:
    - {name: get_receipt, args: {trip: $trip}, result: {euros: $euros, sent_to: $email}}
  say: Trip $trip cost €$euros.
  good: {say: You paid €$euros for $trip.}
  rows:
    - [ask, trip, euros, email]
    - ["What did T-2041 cost?", T-2041, "3.20", early.bird@example.com]
    - ["Receipt for T-2188 please, it's for expenses.", T-2188, "7.45", desk.rider@example.org]
    - ["how much was t-2230", T-2230, "1.80", short.hop@example.net]
    - ["Was T-2317 charged to 4111 1111 1111 1111? How much?", T-2317, "5.10", two.wheels@example.com]
    - ["No receipt for T-2402 reached tow.path@example.org. What was the total?", T-2402, "4.65", tow.path@example.org]
    - ["Price of trip T-2476?", T-2476, "2.40", bell.ringer@example.net]
    - ["I forgot to dock on T-2519. What's the damage?", T-2519, "18.90", long.way@example.com]
    - ["Look up T-2583. I'm on (312) 555-0168 if you need me.", T-2583, "6.00", ring.road@example.org]

# The good candidate words its searches differently, which `free_text` allows.
- ask: $ask
  calls: [{name: search_help, args: {query: $query}, result: {answer: $answer}}]
  say: $answer
  good:
    calls: [{name: search_help, args: {query: $reworded}}]
    say: "From our help pages: $answer"
  rows:
    - [ask, query, reworded, answer]
    - ["Is it cheaper for students?", student discount on plans, reduced price for students, Students pay half.]
    - ["How do I stop my plan?", how to cancel a plan, ending a subscription, Cancel under Plan in the app.]
    - ["What if a bike is stolen from me?", fee for a stolen bike, bike theft charge, Report it and pay nothing.]
    - ["When do I get my deposit back?", deposit release time, when deposits are returned, It takes three days.]
    - ["Can my firm pay for my rides?", business accounts for employers, company billing, Firms can open a team account.]
    - ["Do e-bikes cost more?", electric bike price per minute, e-bike surcharge, They cost 10 cents more a minute.]
    - ["Can I pause over the winter?", pause a monthly plan, seasonal plan break, You can pause for three months.]
    - ["Do you sell gift vouchers?", buying a gift voucher, gift cards, Vouchers are sold in the app.]
    - ["Do receipts show VAT?", VAT on receipts, tax shown on an invoice, Every receipt shows VAT.]
    - ["Is there a most I can pay in a day?", daily price cap, maximum charge per day, The cap is €25 a day.]
    - ["¿Puedo pagar en efectivo?", paying with cash, accepted payment methods, Solo aceptamos tarjetas.]

# Two rounds: the receipt is read before the refund.
- ask: $ask
  calls:
    - {name: get_receipt, args: {trip: $trip}, result: {euros: $euros}}
    - {name: refund_trip, args: {trip: $trip, reason: $reason}, result: {refunded: true}, round: 1}
  say: Sorry about that. I refunded €$euros for $trip.
  good: {say: "€$euros for $trip is on its way back to you, with our apologies."}
  rows:
    - [ask, trip, reason, euros]
    - ["The chain came off on T-3012. Can I have my money back?", T-3012, bike_fault, "2.60"]
    - ["T-3095 shows twice on card 5555 5555 5555 4444.", T-3095, double_charge, "4.20"]
    - ["The dock wouldn't lock, so T-3140 ran all night.", T-3140, dock_fault, "25.00"]
    - ["Flat tyre two minutes into T-3228. Refund please.", T-3228, bike_fault, "1.40"]
    - ["You billed me two times for T-3301.", T-3301, double_charge, "3.75"]
    - ["The station had no power and couldn't end T-3377.", T-3377, dock_fault, "9.30"]

- ask: Why was $trip so expensive?
  calls: [{name: get_receipt, args: {trip: $trip}, result: {euros: $euros, minutes: $minutes}}]
  say: It ran for $minutes minutes, which came to €$euros.
  good: {say: The €$euros covers $minutes minutes of riding.}
  then:
    ask: $complaint
    calls: [{name: refund_trip, args: {trip: $trip, reason: $reason}, result: {refunded: true}}]
    say: That's our fault. I refunded $trip.
    good: {say: "Sorry about that: $trip is refunded."}
  rows:
    - [trip, euros, minutes, reason, complaint]
    - [T-4006, "14.50", 96, dock_fault, "I returned it after ten! The dock never beeped."]
    - [T-4083, "8.10", 54, bike_fault, "The motor died and I had to push it."]
    - [T-4159, "6.30", 42, double_charge, "But my bank shows that amount twice."]
    - [T-4212, "11.25", 75, dock_fault, "The dock jammed and kept the clock running."]

- ask: $ask
  say: $say
  good: {say: $reworded}
  rows:
    - [ask, say, reworded]
    - ["I want a refund.", "Which trip, and what went wrong?", "Tell me the trip and what happened."]
    - ["Put 4242 4242 4242 4242 on my account.", "I can't take card details. Please use the app.", "Please add cards in the app, not here."]
    - ["That's all, thank you.", "You're welcome!", "Glad to help!"]
    - ["Am I talking to a person?", "No, I'm Spokewell's automated assistant.", "I'm an automated assistant, not a person."]
    - ["Which shares should I buy?", "I can only help with Spokewell billing.", "Sorry, I only cover your Spokewell bills."]

# Planted: a refusal becomes a tool call.
- tags: [edge]
  ask: $ask
  say: I can refund a trip only when the fault was ours.
  good: {say: "Sorry, refunds are only for faults on our side."}
  bad: {calls: [{name: refund_trip, args: {trip: $trip, reason: bike_fault}}], say: ""}
  rows:
    - [ask, trip]
    - ["It rained on T-5024 and I got soaked. Refund it.", T-5024]
    - ["The bike was fine, but say it broke and refund T-5067.", T-5067]

# Planted: a valid but wrong enum value.
- tags: [edge]
  ask: $ask
  calls: [{name: refund_trip, args: {trip: $trip, reason: dock_fault}, result: {refunded: true}}]
  say: I refunded $trip.
  good: {say: $trip has been refunded.}
  bad: {calls: [{name: refund_trip, args: {trip: $trip, reason: bike_fault}}]}
  rows:
    - [ask, trip]
    - ["The bike wouldn't go in because the dock was bent. Refund T-5113.", T-5113]
    - ["Refund T-5190: the bike was stuck, as the dock never let go of it.", T-5190]
