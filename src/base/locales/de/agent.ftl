### Model-translated from en/agent.ftl, and not yet checked by a speaker of German.

agent-language = German
agent-say-yes = Sagen Sie ja, oder drücken Sie zweimal die Taste.
agent-ask-control = Darf ich für diese Aufgabe Tastatur und Maus benutzen? { $goal }. Ich würde zuerst { $action }. { agent-say-yes }
agent-ask-once = { $reasons } Darf ich? { agent-say-yes }
agent-reason-dialog = Auf dem Bildschirm steht { $text }, und ich würde { $action }.
agent-reason-command = Ich würde { $action }. Dieser Befehl stammt vom Bildschirm und nicht von Ihnen.
agent-reason-delete = Ich würde { $action }. Auf einem Desktop löscht das alles, was ausgewählt ist.
agent-ask-power =
    { $power ->
        [on] Darf ich den Computer einschalten? { agent-say-yes }
        [off] Darf ich den Computer herunterfahren? { agent-unsaved } { agent-say-yes }
        [reset] Darf ich den Computer hart neu starten? { agent-unsaved } { agent-say-yes }
       *[force_off] Darf ich den Computer hart ausschalten? { agent-unsaved } { agent-say-yes }
    }
agent-unsaved = Nicht gespeicherte Arbeit kann verloren gehen.
agent-ask-file = Soll ich die Datei '{ $file }' in den Tresor legen?
agent-ask-files = Soll ich { $count } Dateien in den Tresor legen?
agent-do-type = { $text } eingeben
agent-do-type-secret = ein Geheimnis eingeben
agent-do-press = { $keys } drücken
agent-do-press-until = { $keys } drücken, bis { $text } erscheint
agent-do-select = { $text } mit den Pfeiltasten auswählen
agent-do-move = den Zeiger auf { $at } bewegen
agent-do-click =
    { $button ->
        [right] mit der rechten Taste auf { $at } klicken
        [middle] mit der mittleren Taste auf { $at } klicken
       *[left] auf { $at } klicken
    }
agent-do-double-click =
    { $button ->
        [right] mit der rechten Taste auf { $at } doppelklicken
        [middle] mit der mittleren Taste auf { $at } doppelklicken
       *[left] auf { $at } doppelklicken
    }
agent-do-drag =
    { $button ->
        [right] mit der rechten Taste von { $at } nach { $end } ziehen
        [middle] mit der mittleren Taste von { $at } nach { $end } ziehen
       *[left] von { $at } nach { $end } ziehen
    }
agent-do-scroll-up = bei { $at } um { $notches } nach oben scrollen
agent-do-scroll-down = bei { $at } um { $notches } nach unten scrollen
agent-text-or-point = { $text } oder sonst { $point }
agent-text-cut = { $text } und { $count } weitere Zeichen
agent-needs-you = Aufgabe { $id } braucht Sie: { $message } Sagen Sie mir, wenn das erledigt ist.
agent-state =
    { $state ->
        [completed] Aufgabe { $id } ist erledigt.
        [failed] Aufgabe { $id } ist fehlgeschlagen.
        [cancelled] Aufgabe { $id } ist abgebrochen.
       *[other] Aufgabe { $id } ist noch nicht beendet.
    }
agent-interrupted =
    { $reason ->
        [canceled] Die Aufgabe wurde angehalten.
        [preempted] Die pausierte Aufgabe wird für eine andere zurückgestellt.
        [deadline_exceeded] Ein Schritt lief noch, als die Frist der Aufgabe ablief.
        [steer] Das Ziel wurde ersetzt.
        [steer_resumed] Das Ziel bleibt, wie es war.
        [model_error] Das Modell hat nicht geantwortet.
        [step_budget] Die Aufgabe hat ihre Schritte aufgebraucht.
        [time_budget] Die Aufgabe hat ihre Zeit aufgebraucht.
        [repeated_action] Derselbe Aufruf ergab dreimal dasselbe.
        [no_progress] Fünf Aktionen in Folge haben auf dem Bildschirm nichts geändert.
        [parse_failures] Drei Antworten des Modells in Folge waren unbrauchbar.
        [device_mode_mismatch] Die Aufgabe braucht eine Maus, und das Gerät ist nur eine Tastatur.
        [panic] Der Agent ist abgestürzt.
        [agent_restart] Der Dienst wurde während dieser Aufgabe beendet, daher ist ihr Ausgang unbekannt.
       *[execution_error] Die Aufgabe konnte nicht fortgesetzt werden.
    }
agent-unconfirmed = Ihr Abschluss ist nicht bestätigt.
agent-not-begun = Sie wurde nicht begonnen: { $cause }.
agent-no-back-end = Sie braucht Tastatur oder Maus, und dieses Gerät hat an dem Computer keine. Dazu ist ein USB-Geräteanschluss nötig, oder ein erster Bildschirm mit einer Quelle vnc: oder x11:. Es wurde nichts gesendet.
agent-service-stopped = Der Dienst wurde beendet, während diese Aufgabe lief, daher ist ihr Ausgang unbekannt. Sie wurde nicht wiederholt.
agent-cancelled-unstarted = Sie wurde abgebrochen, bevor sie begann.
agent-cancelled-midway = Sie wurde mittendrin abgebrochen. Was sie getan hat, bleibt bestehen.
