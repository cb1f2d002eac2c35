### Model-translated from en/answer.ftl, and not yet checked by a speaker of German.

answer-stopped = In Ordnung.
answer-no-error = Ich habe { $when } keinen Fehler gesehen.
answer-no-text = Ich habe { $when } keinen Text gelesen.
answer-when-then = zu dieser Zeit
answer-when-lately = in den letzten { $duration }
answer-no-text-now = Ich lese keinen Text auf dem Bildschirm.
answer-words-unseen = Ihre Wörter habe ich nicht gesehen.
answer-too-old = Aus dieser Zeit habe ich nichts. Text, der älter als eine Minute ist, bewahrt nur die Zeitleiste auf.
answer-not-in-recording = Dazu habe ich in der Aufnahme des Bildschirms nichts gefunden.
answer-search-incomplete = Ich konnte die Aufnahme des Bildschirms nicht ganz durchsuchen.
answer-no-match = Dazu habe ich nichts gefunden.
answer-blind = Ich kann den Bildschirm nicht sehen, denn { $cause }.
answer-cause-paused = die Aufnahme ist pausiert, und nichts vom Bildschirm wird aufbewahrt
answer-cause-no-pictures = es gibt keine Bilder: { $cause }
answer-cause-not-kept = nur die letzten { $duration } werden aufbewahrt
answer-cause-denied = der Bildschirm passt zu { $phrase } auf der Sperrliste; `afterimage eyes deny --remove { $argument }` erlaubt ihn
answer-cause-unchecked = der Bildschirm konnte nicht mit der Sperrliste verglichen werden
answer-not-kept = Diese Antwort wird nicht aufbewahrt, denn { $cause }.
answer-kept-from-model = Ein Bildschirm wurde dem Modell nicht gezeigt, denn { $cause }.
answer-kept-from-model-spoken = Ich habe einen Bildschirm ausgelassen, denn { $phrase } steht auf der Sperrliste.
answer-left-out = Ein Teil fehlt, denn { $cause }.
answer-text-missing = Es kann Text fehlen: { $cause }.
answer-shown-now = Das steht im letzten Bild
answer-shown-then = Das stand vor { $age } auf dem Bildschirm
answer-shown-since = Zu sehen seit { $age }
answer-shown-at-least = Erschienen vor mindestens { $age }, für { $duration } oder länger
answer-shown-for-frames =
    { $frames ->
        [1] Erschienen vor { $age }, für ein Bild ({ $duration })
       *[other] Erschienen vor { $age }, für { $frames } Bilder ({ $duration })
    }
answer-shown-for = Erschienen vor { $age }, für { $duration }
answer-shown-often = { $shown }, insgesamt { $times } Mal
answer-shown-earlier = Erschienen { $ago }.
answer-seconds-ago =
    { $count ->
        [1] vor einer Sekunde
       *[other] vor { $count } Sekunden
    }
answer-minutes-ago =
    { $count ->
        [1] vor einer Minute
       *[other] vor { $count } Minuten
    }
answer-hours-ago =
    { $count ->
        [1] vor einer Stunde
       *[other] vor { $count } Stunden
    }
answer-days-ago =
    { $count ->
        [1] vor einem Tag
       *[other] vor { $count } Tagen
    }
answer-on-screen = auf { $screen }
answer-signal-lost = Das Signal{ $on } war für { $duration } weg.
answer-mode-changed = Das Bild{ $on } wechselte zu { $size }.
answer-screen-state =
    { $state ->
        [no_signal] Bildschirm '{ $screen }' hat kein Signal
        [no_device] Bildschirm '{ $screen }' ist nicht erreichbar
        [no_sync] Bildschirm '{ $screen }' hat ein unruhiges Signal
       *[other] Bildschirm '{ $screen }' liefert kein Bild ({ $english })
    }
answer-last-picture = das letzte Bild ist { $age } alt
answer-shortened = Auf Bildschirm '{ $screen }': { $cause }.
answer-incident =
    { $event ->
        [signal_lost] Das Signal ging { $when } verloren
        [restarted] Der Computer startete { $when } neu
       *[stopped] Der Computer blieb { $when } stehen
    }
answer-incident-seconds-ago = vor { $count } s
answer-incident-often = { $count } Mal, zuletzt { $ago },
answer-incident-with = mit { $line }
answer-incident-after = nach { $line }
answer-incident-this = dieser Meldung
answer-incident-each-time = jedes Mal
answer-incident-some-times = davon { $count } Mal
answer-watched-text = Der gesuchte Text
answer-watched-image = Das gesuchte Bild
answer-watched-appeared = { $subject } ist auf dem Bildschirm erschienen.
answer-watched-gone = { $subject } ist vom Bildschirm verschwunden.
answer-watched-still = Der Bildschirm steht seit { $seconds } Sekunden still.
answer-watched-signal = Das Signal des Bildschirms ist ausgefallen.
answer-offer-file = Um { $file } aufzubewahren, bitten Sie mich, diese Datei in den Tresor zu legen.
answer-offer-files = Um diese { $count } PDFs aufzubewahren, bitten Sie mich, diese Dateien in den Tresor zu legen.
