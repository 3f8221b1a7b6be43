# Synthetic assertions and outputs for promptfoo_parity.py, which has the method.
#
# An output stands under promptfoo's verdict on it: `pass`, `fail` or `error`. It is text, or a mapping of
# `output`, `cost` and `latencyMs`. Each pair is also run under `not-`, which is to swap pass and fail, unless
# `not` gives promptfoo's verdict there. `differs` names the row of the docs that explains why our verdict is
# `ours` instead.
version: 1
pairs:
  - assert: {type: equals, value: Oslo}
    pass: [Oslo]
    fail: [oslo, "Oslo\n", " Oslo", "", Oslo., "Oslo\u200b", "\ufeffOslo", '"Oslo"']
  - {assert: {type: equals, value: "caf\u00e9"}, pass: ["caf\u00e9"], fail: ["cafe\u0301", cafe]}
  - {assert: {type: equals, value: "a\nb"}, pass: ["a\nb"], fail: ["a\r\nb", a b]}
  - {assert: {type: equals, value: ""}, pass: [""], fail: [" ", a]}
  - {assert: {type: equals, value: "42"}, pass: ["42"], fail: ["42.0", "042"]}
  - {assert: {type: equals, value: 42}, pass: ["42"], fail: ["43", '"42"', forty-two, ""]}
  - {assert: {type: equals, value: 0}, pass: ["0"], fail: ["false", ""]}
  - {assert: {type: equals, value: 1.5}, pass: ["1.5"], fail: ["1,5"]}
  - {assert: {type: equals, value: true}, pass: ["true"], fail: ["True", "1"]}
  - {assert: {type: equals, value: '{"a": 1}'}, pass: ['{"a": 1}'], fail: ['{"a":1}']}
  - assert: {type: equals, value: {a: 1, b: [x, null]}}
    pass: ['{"a":1,"b":["x",null]}', ' {"b": ["x", null], "a": 1.0}', '{"a":2,"a":1,"b":["\u0078",null]}']
    fail: ['{"a":true,"b":["x",null]}', '{"a":"1","b":["x",null]}', '{"a":1,"b":[null,"x"]}', '{"a":1}', "", nope]
  - {assert: {type: equals, value: {a: null}}, pass: ['{"a":null}'], fail: ["{}", '{"a":null,"b":1}']}
  - {assert: {type: equals, value: [1, 2]}, pass: ["[1, 2]"], fail: ["[2,1]", "1,2"]}
  - {assert: {type: equals, value: {a: 1}}, fail: ['Sure: {"a": 1}', "{a: 1}", '{"a": 1,}']}

  - assert: {type: contains, value: Oslo}
    pass: [Oslo, "In\nOslofjord."]
    fail: [oslo, "", "Os lo", "\u041eslo"]
  - {assert: {type: contains, value: " a "}, pass: [b a c], fail: [a, "b\u00a0a\u00a0c"]}
  - {assert: {type: contains, value: "a.*%_"}, pass: ["xa.*%_"], fail: [abcd]}
  - {assert: {type: contains, value: "a, b"}, pass: ["a, b"], fail: [a b]}
  - {assert: {type: contains, value: 東京}, pass: [東京都], fail: [京都]}
  - {assert: {type: contains, value: "\U0001F44D"}, pass: ["\U0001F44D\U0001F3FD"], fail: ["\U0001F44E"]}
  - {assert: {type: contains, value: 42}, pass: ["1420"], fail: ["4 2"]}
  - {assert: {type: contains, value: 2.0}, pass: ["2 cats"], fail: [two]}
  - {assert: {type: contains, value: 0}, pass: ["10"], fail: ["1"]}
  - {assert: {type: contains, value: 0.00001}, pass: ["0.00001"], fail: ["1e-05"]}
  - {assert: {type: contains, value: ""}, error: [a]}
  - {assert: {type: contains}, error: [a]}
  - {assert: {type: contains, value: true}, error: ["true"]}
  - {assert: {type: contains, value: [a]}, error: [a]}
  - {assert: {type: icontains, value: Oslo}, pass: [OSLO, in oslo], fail: [Bergen, ""]}
  - {assert: {type: icontains, value: ÉCOLE}, pass: [école], fail: [ecole]}
  - {assert: {type: icontains, value: straße}, pass: [STRAẞE], fail: [STRASSE]}
  - {assert: {type: icontains, value: ΟΔΟΣ}, pass: [οδος], fail: [οδοσ]}
  - {assert: {type: icontains, value: istanbul}, pass: [ISTANBUL], fail: [İstanbul, ıstanbul]}
  - {assert: {type: icontains, value: 7}, pass: [Room 7], fail: [seven]}

  - {assert: {type: contains-any, value: [red, green]}, pass: [a green hat, bored], fail: [RED, ""]}
  - {assert: {type: contains-any, value: "red, green"}, pass: [green], fail: [", "]}
  - {assert: {type: contains-any, value: ["a,b", " c"]}, pass: ["a,b", b c], fail: [a, c]}
  - {assert: {type: contains-any, value: '"a,b", c'}, pass: ["a,b", c], fail: [a]}
  - {assert: {type: contains-any, value: "a,,b,"}, pass: [b], fail: [c]}
  - {assert: {type: contains-any, value: [1, 2.5, 0]}, pass: ["2.5", "0"], fail: ["2"]}
  - {assert: {type: contains-all, value: [red, green]}, pass: [green and red], fail: [red, Red green, ""]}
  - {assert: {type: contains-all, value: " red ,green "}, pass: [greenred], fail: [green]}
  - {assert: {type: contains-all, value: [ab, bc, ab]}, pass: [abc], fail: [ab]}
  - {assert: {type: contains-all, value: '"say \"hi\"", b'}, pass: ['b say "hi"'], fail: [b say hi]}
  - {assert: {type: contains-all, value: '"say ""hi""", b'}, pass: ['b say "hi"'], fail: [b say hi]}
  - {assert: {type: contains-all, value: '5" nail, b'}, pass: ['b 5" nail'], fail: [b 5 nail]}
  - {assert: {type: contains-all, value: '" a " , b'}, pass: ["b a c"], fail: [ab]}
  - {assert: {type: contains-all, value: "a,\nb"}, pass: [ba], fail: [a]}
  - {assert: {type: contains-all, value: [3, 14]}, pass: ["3.14"], fail: ["3.1"]}
  - {assert: {type: icontains-any, value: [Ærø, 7]}, pass: [ÆRØ, "17"], fail: [aero, ""]}
  - {assert: {type: icontains-any, value: "Yes, NO"}, pass: ["no"], fail: [maybe]}
  - {assert: {type: icontains-all, value: [Привет, МИР]}, pass: ["ПРИВЕТ, мир"], fail: [привет, ""]}
  - {assert: {type: icontains-all, value: 'A, "B, C"'}, pass: ["b, c, a"], fail: [a b c]}

  - assert: {type: starts-with, value: Dear}
    pass: [Dear, Dearest]
    fail: [dear, " Dear", "\nDear", "\ufeffDear", Dea, "", Oh Dear]
  - {assert: {type: starts-with, value: "%_"}, pass: ["%_a"], fail: [ab]}
  - {assert: {type: starts-with, value: e}, pass: ["e\u0301"], fail: ["\u00e9"]}
  - {assert: {type: starts-with, value: ""}, error: [a]}

  - {assert: {type: regex, value: '\d{3}-\d{4}'}, pass: [call 555-0100], fail: ["55-0100", ٥٥٥-٠١٠٠, ""]}
  - {assert: {type: regex, value: ^yes$}, pass: ["yes"], fail: ["yes\n", "no\nyes", "Yes"]}
  - {assert: {type: regex, value: ^$}, pass: [""], fail: ["\n"]}
  - {assert: {type: regex, value: a.b}, pass: [a b, aéb], fail: ["a\nb", "a\rb", "a\u2028b"]}
  - {assert: {type: regex, value: '^\w+$'}, pass: [a_1], fail: [café]}
  - {assert: {type: regex, value: '^[\W\d]+$'}, pass: [é1], fail: [e1]}
  - {assert: {type: regex, value: '\bcaf\b'}, pass: [café], fail: [cafe]}
  - {assert: {type: regex, value: 'a\sb'}, pass: ["a\u00a0b", "a\ufeffb"], fail: ["a\x85b", "a\x1cb", "a\u200bb"]}
  - {assert: {type: regex, value: '^\S$'}, pass: ["\x85", a], fail: ["\ufeff", "\u3000"]}
  - {assert: {type: regex, value: '(?<=\$\d*)5(?!0)'}, pass: [$125], fail: [$150, "125"]}
  - {assert: {type: regex, value: '(?<w>\w+) \k<w>'}, pass: [the the], fail: [a b]}
  - {assert: {type: regex, value: '(a|b)\1'}, pass: [bb], fail: [ab]}
  - {assert: {type: regex, value: '^(a)?b\1$'}, pass: [aba, b], fail: [ab]}
  - {assert: {type: regex, value: 'a[^]b[\s\S]c'}, pass: ["a\nb\nc"], fail: [abc]}
  - {assert: {type: regex, value: 'a[]'}, fail: ["a[]"]}
  - {assert: {type: regex, value: '^[\w-.]+$'}, pass: [a-b.c], fail: ["a,b"]}
  - {assert: {type: regex, value: '^[[:alpha:]]$'}, pass: ["a]"], fail: [b]}
  - {assert: {type: regex, value: '^a{,2}$'}, pass: ["a{,2}"], fail: [aa]}
  - {assert: {type: regex, value: '^{"a": \d}$'}, pass: ['{"a": 1}'], fail: ["{}"]}
  - {assert: {type: regex, value: '\u00e9\x41\cJ\/\-'}, pass: ["éA\n/-"], fail: [éA]}
  - {assert: {type: regex, value: '\ud83d\ude00'}, pass: ["\U0001F600"], fail: ["\U0001F601"]}
  - {assert: {type: regex, value: /yes/i}, pass: [/yes/i], fail: ["yes"]}
  - {assert: {type: regex, value: ""}, error: [a]}

  - assert: {type: is-json}
    pass: ["{}", "[]", "1", "-0", "null", "true", '"a"', " {\"a\": 1}\r\n", '{"a":1,"a":2}', '"\ud800"', "1e400",
           "123456789012345678901234567890", '{"": "\u0000"}']
    fail: ["", " ", NaN, "[Infinity]", '{"a":1,}', "{'a':1}", "{a:1}", "01", "+1", ".5", "True", "{} {}", '{"a":',
           "\ufeff{}", "\u00a0{}", "\"a\nb\"", '"\x41"', "{} // note", "```json\n{}\n```", "<think>a</think>{}"]
  - assert:
      type: is-json
      value: {type: object, required: [n], properties: {n: {type: integer, minimum: 1}}, additionalProperties: false}
    pass: ['{"n": 1}', '{"n": 2.0}']
    fail: ['{"n": 0}', '{"n": 1.5}', '{"n": true}', '{"n": "1"}', '{"n": 1, "m": 1}', "{}", "[]", "null", nope]
  - {assert: {type: is-json, value: "type: array\nmaxItems: 1"}, pass: ["[1]"], fail: ["[1, 2]"]}
  - {assert: {type: is-json, value: '{"type": "null"}'}, pass: ["null"], fail: ["0"]}
  - {assert: {type: is-json, value: {type: number}}, pass: ["0"], fail: ["false", '""']}
  - {assert: {type: is-json, value: {enum: [1, a]}}, pass: ["1.0", '"a"'], fail: ["true", '"A"']}
  - {assert: {type: is-json, value: {uniqueItems: true}}, pass: ["[1, true]"], fail: ["[1, 1.0]"]}
  - {assert: {type: is-json, value: {maxLength: 1}}, pass: ["\"\U0001F600\""], fail: ['"e\u0301"']}
  - {assert: {type: is-json, value: {pattern: '^\d+$'}}, pass: ['"12"'], fail: ['"12\n"', '"١٢"']}
  - {assert: {type: is-json, value: {pattern: '^\p{Lu}.$'}}, pass: ["\"É\U0001F600\""], fail: ['"éa"']}
  - {assert: {type: is-json, value: {format: date}}, pass: ['"2024-02-29"'], fail: ['"2023-02-29"', '"20240229"']}
  - {assert: {type: is-json, value: {format: date-time}}, pass: ['"2024-02-29T10:00:00Z"'], fail: ['"today"']}
  - {assert: {type: is-json, value: {format: email}}, pass: ['"a@example.com"'], fail: ['"a"', '"a b@"']}
  - {assert: {type: is-json, value: {format: uri}}, pass: ['"https://example.com/a"'], fail: ['"not a link"']}
  - {assert: {type: is-json, value: {format: uuid}}, pass: ['"123e4567-e89b-12d3-a456-426614174000"'], fail: ['"1"']}
  - {assert: {type: is-json, value: {format: time}}, pass: ['"10:00:00Z"'], fail: ['"10:00"', '"25:00:00Z"']}
  - {assert: {type: is-json, value: {format: date-time}}, fail: ['"2024-02-29T10:00:00"', '"2024-02-29"']}
  - {assert: {type: is-json, value: {format: ipv4}}, pass: ['"192.0.2.1"'], fail: ['"192.0.2.256"']}
  - {assert: {type: is-json, value: {format: hostname}}, pass: ['"example.com"'], fail: ['"a b"']}
  - {assert: {type: is-json, value: {format: duration}}, pass: ['"PT5M"'], fail: ['"5 minutes"']}
  - {assert: {type: is-json, value: {multipleOf: 0.01}}, pass: ["0.5"], fail: ["0.005"]}
  - {assert: {type: is-json, value: {oneOf: [{type: number}, {type: integer}]}}, pass: ["1.5"], fail: ["1"]}
  - {assert: {type: is-json, value: {const: {a: [1]}}}, pass: ['{"a": [1.0]}'], fail: ['{"a": [true]}']}
  - {assert: {type: is-json, value: {items: [{type: string}]}}, pass: ['["a", 1]'], fail: ["[1]"]}
  - {assert: {type: is-json, value: {type: string, nullable: true}}, pass: ["null", '"a"'], fail: ["1"]}
  - {assert: {type: is-json, value: {dependencies: {a: [b]}}}, pass: ['{"a":1,"b":1}'], fail: ['{"a":1}']}
  - assert: {type: is-json, value: {definitions: {n: {type: number}}, items: {$ref: "#/definitions/n"}}}
    pass: ["[1]"]
    fail: ['["1"]']
  - {assert: {type: is-json, value: {requierd: [a]}}, error: ["{}"]}
  - {assert: {type: is-json, value: {format: postcode}}, error: ['"a"']}
  - {assert: {type: is-json, value: {type: text}}, error: ["{}"]}

  - assert: {type: contains-json}
    pass: ['{"a": 1}', 'Sure: {"a": {"b": "c"}}. Bye', "```json\n{\"a\": 1}\n```", "{}", '[{"a": 1}]',
           'A 5" nail {"a": 1}', 'Sure: {"a": {"b": "}"}}. Bye']
    fail: ["", no JSON here, "42", '"a"', "[1, 2]", "} {"]
  - assert: {type: contains-json, value: {required: [a], properties: {a: {type: number}}}}
    pass: ['x {"a": 1} y', '{"b": 1} {"a": 1}', '{"a": 1} {"b": 1}']
    fail: ['{"a": "1"}', '{"b": {"a": 1}}', none]
  - {assert: {type: contains-json, value: "required: [a]"}, pass: ['so {"a": null}'], fail: ["so {}"]}

  - {assert: {type: levenshtein, value: kitten, threshold: 3}, pass: [kitten, sitting], fail: [sittings, "", KITTEN]}
  - {assert: {type: levenshtein, value: abcde}, pass: ["", vwxyz], fail: [uvwxyz]}
  - {assert: {type: levenshtein, value: a, threshold: 0}, pass: [a], fail: ["a\n"]}
  - {assert: {type: levenshtein, value: ab, threshold: 1.5}, pass: [b], fail: [ba]}
  - {assert: {type: levenshtein, value: 東京, threshold: 1}, pass: [東都], fail: [大阪]}

  - assert: {type: word-count, value: 2}
    pass: [a b, "  a\t\n b ", "a\u00a0b", "東京\u3000大阪", "it's well-known", "a\vb", "a\ufeffb"]
    fail: [a, a - b, "", "a\u200bb", "a\x85b"]
  - {assert: {type: word-count, value: 0}, pass: ["", " \n"], fail: [a]}
  - {assert: {type: word-count, value: "2"}, pass: [a b], fail: [a]}
  - {assert: {type: word-count, value: {min: 2, max: 3}}, pass: [a b, a b c], fail: [a, a b c d]}
  - {assert: {type: word-count, value: {max: 1}}, pass: [""], fail: [a b]}
  - {assert: {type: word-count, value: {min: 3, max: 2}}, error: [a b]}

  - assert: {type: latency, threshold: 100}
    pass: [{output: a, latencyMs: 99}, {output: a, latencyMs: 100}, {output: a, latencyMs: 0}]
    fail: [{output: a, latencyMs: 100.5}]
  - {assert: {type: latency}, error: [{output: a, latencyMs: 1}]}
  - assert: {type: cost, threshold: 0.001}
    pass: [{output: a, cost: 0.001}, {output: a, cost: 0}]
    fail: [{output: a, cost: 0.0010001}]
    error: [a]
  - {assert: {type: cost, threshold: 0}, pass: [{output: a, cost: 0}], fail: [{output: a, cost: 0.000001}]}

  # promptfoo_checks.py returns the output, read as JSON.
  - assert: {type: python, value: "file://promptfoo_checks.py"}
    pass: ["true", "1", "0.1", '{"pass": true, "score": 0, "reason": "a"}']
    fail: ["false", "0", "-1", '{"pass": false, "score": 1, "reason": "a"}']
  - assert: {type: python, value: "file://promptfoo_checks.py"}
    pass: ['"True"', '"0.5"']
    fail: ['"false"', '"0"']
  - assert: {type: python, value: "file://promptfoo_checks.py", threshold: 0.5}
    pass: ["0.5", "true"]
    fail: ["0.49", "false", '{"pass": true, "score": 0.4, "reason": "a"}']
  - assert: {type: python, value: "file://promptfoo_checks.py:names_city", config: {end: "!"}}
    vars: {city: Oslo}
    pass: [Oslo!]
    fail: [Oslo]

  - assert: {type: assert-set, assert: &abc [{type: contains, value: a}, {type: contains, value: b}, {type: not-contains, value: c}]}
    pass: [ab]
    fail: [abc, a, ""]
  - {assert: {type: assert-set, threshold: 0.66, assert: *abc}, pass: [abc, a], fail: [ac, c]}
  - {assert: {type: assert-set, threshold: 0.67, assert: *abc}, pass: [ab], fail: [abc]}
  - {assert: {type: assert-set, threshold: 0, assert: *abc}, pass: [c]}
  - assert: {type: assert-set, threshold: 0.75, assert: [{type: contains, value: a, weight: 3}, {type: is-json}]}
    pass: [a, '"a"']
    fail: ["1"]
  - assert: {type: assert-set, assert: [{type: contains, value: a}, {type: contains, value: b, weight: 0}]}
    pass: [a]
    fail: [b]
  - assert: {type: assert-set, threshold: 0.5, assert: [{type: python, value: "file://promptfoo_checks.py"}]}
    pass: ["0.5", "true", '{"pass": false, "score": 0.6, "reason": "a"}']
    fail: ["0.1"]
  - assert: {type: assert-set, assert: [{type: python, value: "file://promptfoo_checks.py"}]}
    pass: ["0.1"]
    fail: ["0"]
  - assert: {type: assert-set, threshold: 0.5, assert: [{type: not-python, value: "file://promptfoo_checks.py"}]}
    pass: ["false"]
    fail: ["true"]
  - assert: {type: assert-set, threshold: 0.5, assert: [{type: contains-all, value: [a, b]}, {type: levenshtein, value: abcd, threshold: 1}]}
    pass: [ab, acd]
    fail: [a]

  - {assert: {type: equals, value: "{{city}}"}, vars: {city: Oslo}, pass: [Oslo], fail: ["{{city}}"]}
  - {assert: {type: equals, value: "{{ a }}-{{b}}"}, vars: {a: 1, b: true}, pass: [1-true], fail: [1-True]}
  - {assert: {type: equals, value: "{{a}}"}, vars: {a: "<b> & 'c'"}, pass: ["<b> & 'c'"]}
  - {assert: {type: equals, value: "{{a | upper}}"}, vars: {a: é}, pass: [É], fail: [é]}
  - {assert: {type: equals, value: "{{a.b}}"}, vars: {a: {b: c}}, pass: [c], fail: [b]}
  - {assert: {type: equals, value: "{{a | dump}}"}, vars: {a: {b: é}}, pass: ['{"b":"é"}']}
  - {assert: {type: equals, value: "{% if a %}x{% else %}y{% endif %}"}, vars: {a: ""}, pass: ["y"], fail: [x]}
  - {assert: {type: icontains, value: "{{a}}"}, vars: {a: OSLO}, pass: [in oslo], fail: [Bergen]}
  - {assert: {type: contains-all, value: ["{{a}}", z]}, vars: {a: "x,y"}, pass: ["z x,y"], fail: [x y z]}
  - {assert: {type: contains-any, value: "{{a}}"}, vars: {a: "x,y"}, pass: ["y"], fail: [z]}
  - {assert: {type: regex, value: '^{{a}}\d{2}$'}, vars: {a: x.}, pass: [xy12], fail: [x12]}
  - {assert: {type: word-count, value: "{{n}}"}, vars: {n: 2}, pass: [a b], fail: [a]}
  - assert: {type: assert-set, assert: [{type: starts-with, value: "{{a}}"}]}
    vars: {a: x}
    pass: [xy]
    fail: [yx]

  # The differences.
  - {differs: json-values, assert: {type: equals, value: 42}, fail: ["42.0", " 42\n", "4.2e1"], ours: pass}
  - differs: json-values
    assert: {type: equals, value: {a: 1}}
    fail: ["```json\n{\"a\": 1}\n```", '<think>hm</think>{"a": 1}']
    ours: pass
  - differs: exact-numbers
    assert: {type: equals, value: {id: 9007199254740992}}
    pass: ['{"id": 9007199254740993}']
    ours: fail
  - differs: exact-numbers
    assert:
      type: assert-set
      threshold: 0.8
      assert: [{type: contains, value: a, weight: 0.7}, {type: contains, value: b, weight: 0.1}, {type: is-json, weight: 0.2}]
    fail: [ab]
    ours: pass
  - {differs: exact-numbers, assert: {type: equals, value: "{{n}}"}, vars: {n: 2.0}, pass: ["2"], ours: fail}
  - differs: no-repair
    assert: {type: contains-json}
    pass: ["{a: 1}", "{'a': 1}", '{"a": 1,}', '{"a": 1', "Dear {name}"]
    ours: fail
  - {differs: characters, assert: {type: regex, value: "^.$"}, fail: ["\U0001F600"], ours: pass}
  - {differs: characters, assert: {type: levenshtein, value: ok, threshold: 1}, fail: ["ok\U0001F600"], ours: pass}
  - {differs: more-syntax, assert: {type: regex, value: '^\p{L}$'}, fail: [é], ours: pass}
  - {differs: more-syntax, assert: {type: regex, value: '\Ayes\Z'}, fail: ["yes"], ours: pass}
  - {differs: more-syntax, assert: {type: regex, value: "(?i)yes"}, fail: ["YES"], not: fail, ours: pass}
  - {differs: more-syntax, assert: {type: is-json, value: {prefixItems: [{type: string}]}}, error: ['["a"]'], ours: pass}
  - {differs: numbers-as-text, assert: {type: contains-any, value: 5}, error: ["5"], ours: pass}
  - {differs: numbers-as-text, assert: {type: starts-with, value: 1}, error: ["1."], ours: pass}
  - {differs: numbers-as-text, assert: {type: regex, value: 42}, error: ["42"], ours: pass}
  - {differs: numbers-as-text, assert: {type: levenshtein, value: 100, threshold: 1}, error: ["101"], ours: pass}
  - {differs: refused, assert: {type: contains-any, value: [true, maybe]}, pass: ["true"], ours: error}
  - {differs: refused, assert: {type: contains-any, value: [a, ""]}, pass: [b], ours: error}
  - {differs: refused, assert: {type: contains-any, value: []}, fail: [a], ours: error}
  - {differs: refused, assert: {type: contains-all, value: []}, pass: [a], ours: error}
  - {differs: refused, assert: {type: levenshtein, value: "", threshold: 1}, pass: [a], ours: error}
  - {differs: refused, assert: {type: regex, value: "("}, fail: ["("], not: fail, ours: error}
  - {differs: refused, assert: {type: equals, value: "x{{missing}}"}, pass: [x], ours: error}
  - differs: broken-function
    assert: {type: python, value: "file://promptfoo_checks.py"}
    fail: [raises, "null"]
    not: fail
    ours: error
  - {differs: templates, assert: {type: equals, value: {a: "{{a}}"}}, vars: {a: b}, fail: ['{"a": "b"}'], ours: pass}
  - {differs: templates, assert: {type: equals, value: "{{a}}"}, vars: {a: "{{b}}", b: c}, pass: [c], ours: fail}
  - {differs: refused, assert: {type: is-json, value: {format: url}}, pass: ['"https://example.com"'], ours: error}
  - differs: negated-score
    assert: {type: assert-set, threshold: 0.5, assert: [{type: not-python, value: "file://promptfoo_checks.py"}]}
    fail: ["0", "0.1"]
    ours: pass
  - differs: negated-score
    assert: {type: assert-set, threshold: 0.5, assert: [{type: not-python, value: "file://promptfoo_checks.py"}]}
    pass: ["0.9"]
    ours: fail
  - {differs: zero-weight, assert: {type: contains, value: a, weight: 0}, pass: [b], not: pass, ours: fail}
