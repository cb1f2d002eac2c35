### Model-translated from en/sign.ftl, and not yet checked by a speaker of German.

sign-space = Leerzeichen
sign-exclamation = Ausrufezeichen
sign-quote = Anführungszeichen
sign-hash = Raute
sign-dollar = Dollar
sign-percent = Prozent
sign-ampersand = Und-Zeichen
sign-apostrophe = Apostroph
sign-left-parenthesis = Klammer auf
sign-right-parenthesis = Klammer zu
sign-star = Stern
sign-plus = plus
sign-minus = minus
sign-comma = Komma
sign-dash = Bindestrich
sign-dot = Punkt
sign-slash = Schrägstrich
sign-colon = Doppelpunkt
sign-semicolon = Semikolon
sign-less = kleiner als
sign-equals = gleich
sign-greater = größer als
sign-question = Fragezeichen
sign-at = At-Zeichen
sign-left-bracket = eckige Klammer auf
sign-backslash = Backslash
sign-right-bracket = eckige Klammer zu
sign-caret = Zirkumflex
sign-underscore = Unterstrich
sign-backtick = Gravis
sign-left-brace = geschweifte Klammer auf
sign-pipe = senkrechter Strich
sign-right-brace = geschweifte Klammer zu
sign-tilde = Tilde
sign-left-arrow = Pfeil links
sign-up-arrow = Pfeil oben
sign-right-arrow = Pfeil rechts
sign-down-arrow = Pfeil unten
sign-checked = angekreuzt
sign-unchecked = nicht angekreuzt
sign-capital = großes { $letter }
sign-decimal-mark = ,
sign-letter = { $letter }
sign-seconds =
    { $number ->
        [1] eine Sekunde
       *[other] { $number } Sekunden
    }
