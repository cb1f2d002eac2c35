### Model-translated from en/sign.ftl, and not yet checked by a speaker of French.

sign-space = espace
sign-exclamation = point d'exclamation
sign-quote = guillemet
sign-hash = dièse
sign-dollar = dollar
sign-percent = pour cent
sign-ampersand = esperluette
sign-apostrophe = apostrophe
sign-left-parenthesis = parenthèse ouvrante
sign-right-parenthesis = parenthèse fermante
sign-star = étoile
# Written "plus", voices leave out the s.
sign-plus = plusse
sign-minus = moins
sign-comma = virgule
sign-dash = tiret
sign-dot = point
sign-slash = barre oblique
sign-colon = deux-points
sign-semicolon = point-virgule
sign-less = inférieur à
sign-equals = égal
sign-greater = supérieur à
sign-question = point d'interrogation
sign-at = arobase
sign-left-bracket = crochet ouvrant
sign-backslash = barre oblique inverse
sign-right-bracket = crochet fermant
sign-caret = accent circonflexe
sign-underscore = tiret bas
sign-backtick = accent grave
sign-left-brace = accolade ouvrante
sign-pipe = barre verticale
sign-right-brace = accolade fermante
sign-tilde = tilde
sign-left-arrow = flèche gauche
sign-up-arrow = flèche haut
sign-right-arrow = flèche droite
sign-down-arrow = flèche bas
sign-checked = coché
sign-unchecked = non coché
sign-capital = majuscule { $letter }
sign-decimal-mark = ,
sign-letter =
    { $letter ->
        [Y] i grec
       *[other] { $letter }
    }
sign-seconds =
    { $number ->
        [1] une seconde
       *[other] { $number } secondes
    }
