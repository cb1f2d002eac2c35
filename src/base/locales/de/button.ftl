### Model-translated from en/button.ftl, and not yet checked by a speaker of German.

button-confirmed = Ich mache weiter.
button-paused = Pausiert. Ich sehe und höre nichts mehr.
button-resumed = Ich sehe wieder zu.
button-still-paused = Ich bin pausiert. Halten Sie die Taste gedrückt, um fortzufahren.
button-clip-saved = Clip gespeichert.
button-clip-saved-in-part = Clip gespeichert. Ein Teil fehlt, denn { $causes }.
button-clip-all-left-out = Es wurde kein Clip gespeichert, denn { $causes }.
button-clip-two-causes = { $first }, und { $second }
button-clip-denied-phrase = der Bildschirm zeigte "{ $phrase }", was auf der Sperrliste steht
button-clip-cause =
    { $reason ->
        [denied] der Bildschirm war ausgeschlossen oder gesperrt, oder eine Aufgabe hatte ein Geheimnis eingegeben
        [paused] die Aufnahme war pausiert, oder eine Aufgabe wartete auf Sie
        [forgotten] ich sollte es vergessen
        [card] der Bildschirm zeigte eine Kartennummer
        [unread] der Text wurde nicht gelesen und konnte nicht mit der Sperrliste verglichen werden
       *[other] das Video ging verloren
    }
button-clip-advice = Um es zu erlauben, nehmen Sie es von der Sperrliste.
button-clip-busy = Ich speichere noch den letzten Clip.
button-clip-full = Es wurde kein Clip gespeichert. Löschen Sie zuerst einige alte.
button-clip-paused = Es wurde kein Clip gespeichert, denn ich bin pausiert.
button-clip-no-picture = Es wurde kein Clip gespeichert, denn ich habe kein Bild gesehen.
button-clip-failed = Der Clip konnte nicht gespeichert werden.
button-pairing-code = Der Kopplungscode lautet: { $code }. Noch einmal: { $code }.
button-pairing-address = Öffnen Sie in einem Browser diese Adresse: { $address }.
button-pairing-other-address = Oder diese: { $address }.
button-pairing-certificate = Wenn der Browser vor meinem Zertifikat warnt, fahren Sie trotzdem fort.
button-pairing-no-network = Ich habe noch kein Netzwerk. Prüfen Sie das Kabel, und drücken Sie noch einmal.
button-reset-warning = Zurücksetzen auf Werkseinstellungen. Das löscht alle Einstellungen, Erinnerungen und Aufnahmen. Zum Abbrechen jetzt loslassen.
button-reset-release = Um alles zu löschen, jetzt loslassen.
button-reset-cancelled = Abgebrochen. Nichts wurde gelöscht.
button-reset-erasing = Ich lösche alles. Das Gerät startet danach neu.
