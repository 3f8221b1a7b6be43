"""The fixed word lists behind names."""

# Each can be a given or a family name, so that a word's stand-in does not depend on its position. None is an
# ordinary word, and none starts with a letter that would turn a backslash before it into an escape.
_STAND_INS = """
    abbott adair addison adler ainsley akira alden alston amari anders ansel arden arlo asher ashby aubrey
    avery cael callum camden carlin carsten casimir cassidy cedric chandra clancy colby collis conall conrad
    corbin cormac cullen dacey dalton damon darby darcy declan delaney denholm dermot desmond devlin donovan
    dorian eamon easton edric elgin ellery ellis elwood emerson emery emlyn emmett ennis everett ewart galen
    garrick garvey gideon gilroy godwin gordon gregor griffith gunnar hadley halden hallam hamish harlan
    harlow hartley hayden hendrik hollis idris imre ingram irving isidor ivor jarvis jamison jarrett joaquin
    jonas jorgen jules kaito keaton keegan kellan kelsey kendall kendrick kenji kieran kimball kinsey kirby
    lachlan lamont landry langston larkin lawson leland lennox linus lorcan lowell lucian macey maddox
    magnus malin marlow mathis merritt milo morley murdoch oakley odell orrin osborn osmond oswin otis
    palmer parrish pascal paxton perrin peyton prescott presley quentin quillan quincy quinlan sanjay sawyer
    selwyn seamus shelby silas sinclair sloane soren stellan sullivan sutton valen vaughn vidal vikram
    vinson waldo wallis warrick wendell whitney wilmer winslow wyatt wylie xavier yannick yardley yusuf
    zander zeller zoltan
"""
_NEVER = """
    mr mrs ms miss mx dr prof sir madam dame jr sr hi hello hey dear thanks the and or of is my me it to
    user assistant system customer agent unknown none null true false anonymous na
    god lord lady prince princess admin json bonjour hola ciao hallo
"""
_PRODUCTS = "claude gemini siri llama mistral copilot kafka django python"
_ORDINARY = "will mark bill may rob pat sue grace hope rose chase grant young long white black brown green"

STAND_INS = tuple(_STAND_INS.split())
NEVER = frozenset(_NEVER.split())
"""Titles, greetings and fillers that stand where a name does."""
PRODUCTS = frozenset(_PRODUCTS.split())
"""By themselves, these are more often software than people."""
ORDINARY = frozenset(_ORDINARY.split())
"""Names that are also words, for a model whose vocabulary has no case to tell them by."""
