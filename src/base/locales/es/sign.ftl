### Model-translated from en/sign.ftl, and not yet checked by a speaker of Spanish.

sign-space = espacio
sign-exclamation = signo de exclamación
sign-quote = comillas
sign-hash = almohadilla
sign-dollar = dólar
sign-percent = por ciento
sign-ampersand = ampersand
sign-apostrophe = apóstrofo
sign-left-parenthesis = abre paréntesis
sign-right-parenthesis = cierra paréntesis
sign-star = asterisco
sign-plus = más
sign-minus = menos
sign-comma = coma
sign-dash = guion
sign-dot = punto
sign-slash = barra
sign-colon = dos puntos
sign-semicolon = punto y coma
sign-less = menor que
sign-equals = igual
sign-greater = mayor que
sign-question = signo de interrogación
sign-at = arroba
sign-left-bracket = abre corchete
sign-backslash = barra invertida
sign-right-bracket = cierra corchete
sign-caret = circunflejo
sign-underscore = guion bajo
sign-backtick = acento grave
sign-left-brace = abre llave
sign-pipe = barra vertical
sign-right-brace = cierra llave
sign-tilde = virgulilla
sign-left-arrow = flecha izquierda
sign-up-arrow = flecha arriba
sign-right-arrow = flecha derecha
sign-down-arrow = flecha abajo
sign-checked = marcado
sign-unchecked = no marcado
sign-capital = mayúscula { $letter }
sign-decimal-mark = ,
sign-letter =
    { $letter ->
        [Y] i griega
       *[other] { $letter }
    }
sign-seconds =
    { $number ->
        [1] un segundo
       *[other] { $number } segundos
    }
