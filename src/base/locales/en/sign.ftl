### The names of signs, for a listener who has to type them. A name has only letters, hyphens and apostrophes.

sign-space = space
sign-exclamation = exclamation mark
sign-quote = quote
sign-hash = hash
sign-dollar = dollar
sign-percent = percent
sign-ampersand = ampersand
sign-apostrophe = apostrophe
sign-left-parenthesis = left paren
sign-right-parenthesis = right paren
sign-star = star
sign-plus = plus
sign-minus = minus
sign-comma = comma
sign-dash = dash
sign-dot = dot
sign-slash = slash
sign-colon = colon
sign-semicolon = semicolon
sign-less = less than
sign-equals = equals
sign-greater = greater than
sign-question = question mark
sign-at = at
sign-left-bracket = left bracket
sign-backslash = backslash
sign-right-bracket = right bracket
sign-caret = caret
sign-underscore = underscore
sign-backtick = backtick
sign-left-brace = left brace
sign-pipe = pipe
sign-right-brace = right brace
sign-tilde = tilde
sign-left-arrow = left arrow
sign-up-arrow = up arrow
sign-right-arrow = right arrow
sign-down-arrow = down arrow
sign-checked = checked
sign-unchecked = not checked
sign-capital = capital { $letter }
sign-decimal-mark = .
# A letter that is said by itself, given as a capital. List those that a voice would take for a word.
sign-letter =
    { $letter ->
        [A] A,
       *[other] { $letter }
    }
# This is said for a number with the unit "s".
sign-seconds =
    { $number ->
        [1] 1 second
       *[other] { $number } seconds
    }
