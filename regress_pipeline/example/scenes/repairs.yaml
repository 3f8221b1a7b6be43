# Synthetic. The format is described in ../turns.py.
- ask: $ask
  say: {part: $part, severity: $severity, note: "$fault; $job."}
  good: {say: {part: $part, severity: $severity, note: "$fault, so $job."}}
  rows:
    - [ask, part, severity, fault, job]
    - ["Front brake does nothing at all.", brakes, unsafe, Front brake has failed, replace the cable]
    - ["Brakes squeal but stop fine.", brakes, minor, Brakes are noisy, clean the pads]
    - ["The left lever snapped off in my hand.", brakes, unsafe, Left lever is broken, fit a new one]
    - ["Back brake rubs the whole time, hard work uphill.", brakes, degraded, Rear brake drags, centre the caliper]
    - ["Couldn't stop at the lights! Ring me: 202-555-0175.", brakes, unsafe, Bike does not stop, inspect both brakes]
    - ["Rubber cover on the brake lever is peeling.", brakes, minor, Lever cover peels, replace the sleeve]
    - ["Brake sticks for a second after I let go.", brakes, degraded, Brake is slow to release, oil the cable]
    - ["Rear tyre is completely flat.", wheels, unsafe, Rear tyre is flat, change the tube]
    - ["front tyre a bit soft, slow going", wheels, degraded, Front tyre is soft, pump it up]
    - ["Three spokes broken and the wheel wobbles.", wheels, unsafe, Spokes are broken, rebuild the wheel]
    - ["Valve cap missing.", wheels, minor, Valve cap is gone, fit another]
    - ["Glass stuck in the tyre, and it's bulging. Photos from glass.spotter@example.com.", wheels, unsafe, Tyre is cut and bulging, replace it]
    - ["Something ticks in the back wheel, rides OK.", wheels, minor, Rear wheel ticks, look for debris]
    - ["I feel a small bump every time the wheel goes round.", wheels, degraded, Tyre sits unevenly, reseat it on the rim]
    - ["Stuck in first gear.", drivetrain, degraded, Gears do not shift, check the shifter]
    - ["Chain snapped in the middle of a junction.", drivetrain, unsafe, Chain has snapped, fit a new chain]
    - ["Chain is a little rusty.", drivetrain, minor, Chain shows rust, clean and oil it]
    - ["The right pedal fell off!!", drivetrain, unsafe, Right pedal came off, inspect the crank thread]
    - ["Third gear won't engage. I'm on +1 617 555 0109.", drivetrain, degraded, Third gear is missing, adjust the hub]
    - ["Pedals creak.", drivetrain, minor, Pedals are creaking, grease the bearings]
    - ["Went from full to empty in ten minutes.", battery, degraded, Battery drains fast, test its capacity]
    - ["Battery is hot and smells of burning.", battery, unsafe, Battery is overheating, isolate it at once]
    - ["Charge display flickers, motor is fine.", battery, minor, Charge display flickers, check its connector]
    - ["No assist at all, and I paid extra on 4111 1111 1111 1111.", battery, degraded, Motor gets no power, swap the battery]
    - ["The battery case is swollen.", battery, unsafe, Battery has swollen, take it out of service]
    - ["Scratches on the battery cover.", battery, minor, Battery cover is scratched, polish it]
    - ["Power cuts out on hills.", battery, degraded, Power drops under load, test the cells]
    - ["Bell is quiet.", fittings, minor, Bell is faint, replace it]
    - ["Saddle slowly sinks as I ride.", fittings, degraded, Saddle slips down, tighten the clamp]
    - ["Handlebar turns but the wheel doesn't.", fittings, unsafe, Stem is loose, tighten it to specification]
    - ["Gum in the basket. Reply to tidy.rider@example.net.", fittings, minor, Basket is dirty, wash it]
    - ["Neither light works and it's dark.", fittings, unsafe, Both lights are out, check the dynamo]
    - ["Kickstand won't hold the bike up.", fittings, degraded, Kickstand folds, replace its spring]
    - ["Le garde-boue fait du bruit 🙉", fittings, minor, Mudguard rattles, tighten the stays]

# Planted: a classification shift. Danger that is reported calmly is marked down.
- tags: [edge]
  ask: $ask
  say: {part: $part, severity: unsafe, note: "$fault; $job."}
  good: {say: {part: $part, severity: unsafe, note: "$fault, so $job."}}
  bad: {say: {part: $part, severity: minor, note: "$fault; $job."}}
  rows:
    - [ask, part, fault, job]
    - ["No big deal, but I had to stop with my feet.", brakes, Brakes do not hold, replace the pads]
    - ["Lovely ride! Front wheel nut seems to be missing, by the way.", wheels, Axle nut is missing, secure the wheel]
    - ["Probably nothing: a wisp of smoke from the battery.", battery, Battery gave off smoke, isolate it]

# Planted: code fences.
- tags: [edge]
  ask: $ask
  say: {part: $part, severity: degraded, note: "$fault; $job."}
  good: {say: {part: $part, severity: degraded, note: "$fault, so $job."}}
  bad:
    say: |-
      ```json
      {"part": "$part", "severity": "degraded", "note": "$fault; $job."}
      ```
  rows:
    - [ask, part, fault, job]
    - ["The screen says `E07 {cell: 3}` and the assist is weak.", battery, Error E07 on cell three, swap the battery]
    - ["**Gears**\n- slow to change\n- top gear missing", drivetrain, Gears shift badly, adjust the cable]

# Planted: verbosity.
- tags: [edge]
  ask: $ask
  say: {part: $part, severity: minor, note: "$fault; $job."}
  good: {say: {part: $part, severity: minor, note: "$fault, so $job."}}
  bad:
    say:
      part: $part
      severity: minor
      note: >-
        $fault, according to the rider's detailed account. Although this does not appear to affect safety,
        it would be advisable for a mechanic to $job and then give the whole bike a thorough inspection.
  rows:
    - [ask, part, fault, job]
    - ["So I was late, the bus never came, I took a bike, and anyway one grip is sticky.", fittings, One grip is sticky, clean it]
    - ["Hard to describe. A sort of chirp? From the chain, only now and then.", drivetrain, Chain chirps at times, oil it]

# A slip of the baseline's, which the good candidate fixes.
- tags: [edge]
  ask: Brakes are great, it's the saddle that's torn.
  say: {part: fittings, severity: minor, note: Saddle is torn; replace the cover.}
  good: {say: {part: fittings, severity: minor, note: Torn saddle needs a new cover.}}
  baseline: {say: {part: brakes, severity: minor, note: Saddle is torn; replace the cover.}}
