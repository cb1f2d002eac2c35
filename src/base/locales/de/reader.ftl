### Model-translated from English.

reader-started = Screenreader an.
reader-stopped = Screenreader aus.
reader-position = { $index } von { $count }
reader-checked = aktiviert
reader-unchecked = nicht aktiviert
reader-empty = leer
reader-deleted = { $text } gelöscht
reader-flood = { $count } neue Zeilen. Die letzten sind: { $last }
reader-unsure = Ich erkenne nicht, was ausgewählt ist.
reader-blank = Kein Text auf dem Bildschirm.
reader-signal-lost = Kein Signal vom Computer.
reader-signal-back = Das Signal ist wieder da.
reader-withheld = Dieser Bildschirm ist privat, deshalb lese ich ihn nicht vor.
reader-done = Erledigt.
reader-failed = Der Screenreader ließ sich nicht umschalten.
reader-rate = { $rate } Wörter pro Minute.
reader-name-words = screenreader, screen reader, bildschirmleser, vorlesemodus
reader-on-words = an, ein, einschalten, anschalten, starten, starte, aktivieren, aktiviere
reader-off-words = aus, ausschalten, abschalten, beenden, beende, stopp, deaktivieren, deaktiviere
reader-faster-words = schneller
reader-slower-words = langsamer
reader-filler-words = schalte, schalt, mach, mache, den, der, bitte, kannst du, sprechen, sprich, jetzt
reader-selection-words = ausgewählt, auswahl, markiert, hervorgehoben, fokus, wo bin ich
