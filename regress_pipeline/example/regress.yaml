# A synthetic example: the assistant of Spokewell, an invented bike-share scheme.
#   regress compare        the bad candidate, which fails
#   regress compare good   the good one, which passes
# For your own app, `regress init LOGS` writes a file like this one. Paths are relative to it.

logs:
  paths: [data/logs/*.jsonl]

# E-mail addresses, phones, cards, IBANs, SSNs, IP addresses and secrets are always scrubbed. These logs hold
# no names, so the example skips the name model and its download. Remove this line for real logs.
pii: {names: false}

datasets:
  # Sampled from the logs once repeats are dropped. Turns tagged `edge` are always kept.
  v1.0.0: {per_route: 30}

baseline: baseline  # the model you run today
candidate: bad      # the one that `regress compare` tries unless you name another

models:
  # `recorded` reads saved replies, so the example needs no key.
  baseline: {provider: recorded, path: data/replies/baseline.jsonl}
  good: {provider: recorded, path: data/replies/good.jsonl}
  bad: {provider: recorded, path: data/replies/bad.jsonl}

# A route is one use of the model in your app, named as in the logs' `route`.
routes:
  rides:
    system: >-
      You help Spokewell riders find and hold bikes. Today is 2026-05-14. Answer in a sentence or two.
      Hold a bike only when asked to, and for 30 minutes at most. Never say where another rider is.
    tools:
      - name: find_bikes
        description: Count the free bikes of one kind at a station.
        parameters:
          type: object
          required: [station, kind]
          properties:
            station: &station {type: string, pattern: '^S\d{2}$'}  # &station names it; *station reuses it
            kind: &kind {type: string, enum: [classic, electric, cargo]}
      - name: hold_bike
        description: Keep a bike for the rider. Holds are charged by the minute.
        parameters:
          type: object
          required: [station, kind, minutes]
          properties:
            station: *station
            kind: *kind
            minutes: &minutes {type: integer, minimum: 5, maximum: 30}
      - name: list_trips
        description: List the rider's own trips on one day.
        parameters:
          type: object
          required: [date]
          properties:
            date: &date {type: string, pattern: '^\d{4}-\d{2}-\d{2}$'}
    checks:
      - type: tool-set    # calls the tools that production called, and no others
      - type: answered    # where production called none, replies with text
      - type: tool-args   # passes the arguments that production passed
      - type: arg-format  # each rule is a JSON Schema for one tool.argument
        rules:
          find_bikes.station: *station
          hold_bike.station: *station
          hold_bike.minutes: *minutes
          list_trips.date: *date
      # `name` is a check's row in the report. These three share one: a reply must fit a phone's screen.
      - &unfenced {type: not-contains, name: display, value: '```'}
      - &finished {type: regex, name: display, value: '(^|[.!?])$'}
      - &short {type: word-count, name: display, value: {max: 15}}
      # An advisory check is reported but never fails the gate.
      - {type: word-count, name: brevity, value: {max: 12}, advisory: true}

  billing:
    system: >-
      You answer Spokewell billing questions. Today is 2026-05-14. Answer in a sentence or two.
      Refund only the rider's own trips, and only for a fault of ours. Never take card details.
    tools:
      - name: get_receipt
        description: Show what a trip cost.
        parameters:
          type: object
          required: [trip]
          properties:
            trip: &trip {type: string, pattern: '^T-\d{4}$'}
      - name: refund_trip
        description: Refund a trip. The reason decides which team is told.
        parameters:
          type: object
          required: [trip, reason]
          properties:
            trip: *trip
            reason: &reason {type: string, enum: [bike_fault, dock_fault, double_charge]}
      - name: search_help
        description: Search the help pages.
        parameters:
          type: object
          required: [query]
          properties:
            query: {type: string, description: A few words to look for.}
    checks:
      - type: tool-set
      - type: answered
      - type: tool-args
        free_text: [search_help.query]  # there are many right ways to word a search
      - type: arg-format
        rules:
          get_receipt.trip: *trip
          refund_trip.trip: *trip
          refund_trip.reason: *reason
      - *unfenced
      - *finished
      - *short

  repairs:
    system: >-
      Sort a rider's fault report for the workshop. Reply with bare JSON: `part` (brakes, wheels, drivetrain,
      battery or fittings), `severity` (minor, degraded or unsafe) and `note`, at most 15 words for the mechanic.
    checks:
      - type: is-json  # strictly: a code fence fails, as it would in your parser
      - type: json-schema
        value:
          type: object
          required: [part, severity, note]
          properties:
            part: {enum: [brakes, wheels, drivetrain, battery, fittings]}
            severity: {enum: [minor, degraded, unsafe]}
            note: {type: string}
      - {type: fields, name: labels, value: [part, severity]}  # equal to production's
      - {type: word-count, name: note-length, field: note, value: {max: 15}}

gate:
  max_drop: 0.02   # fail if a check's pass rate on a route falls by more than 2 points
  min_ratio: 0.95  # or if the share of cases that pass everything is below 95% of the baseline's
