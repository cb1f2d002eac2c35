### Model-translated from en/answer.ftl, and not yet checked by a speaker of French.

answer-stopped = D'accord.
answer-no-error = Je n'ai vu aucune erreur { $when }.
answer-no-text = Je n'ai lu aucun texte { $when }.
answer-when-then = à ce moment-là
answer-when-lately = depuis { $duration }
answer-no-text-now = Je ne lis aucun texte à l'écran.
answer-words-unseen = Je n'ai pas vu vos mots.
answer-too-old = Je n'ai rien de ce moment-là. Au-delà de la dernière minute, seule la chronologie garde le texte.
answer-not-in-recording = Je n'ai rien trouvé à ce sujet dans l'enregistrement de l'écran.
answer-search-incomplete = Je n'ai pas pu finir de parcourir l'enregistrement de l'écran.
answer-no-match = Je n'ai rien trouvé à ce sujet.
answer-blind = Je ne vois pas l'écran, car { $cause }.
answer-cause-paused = la capture est en pause, et rien de l'écran n'est gardé
answer-cause-no-pictures = il n'y a pas d'images : { $cause }
answer-cause-not-kept = je ne garde que { $duration }
answer-cause-denied = l'écran correspond à { $phrase } sur la liste d'exclusion ; `afterimage eyes deny --remove { $argument }` l'autorise
answer-cause-unchecked = l'écran n'a pas pu être comparé à la liste d'exclusion
answer-not-kept = Cette réponse n'est pas gardée, car { $cause }.
answer-kept-from-model = Un écran n'a pas été montré au modèle, car { $cause }.
answer-kept-from-model-spoken = J'ai omis un écran, car { $phrase } figure sur la liste d'exclusion.
answer-left-out = Il en manque une partie, car { $cause }.
answer-text-missing = Il peut manquer du texte : { $cause }.
answer-shown-now = C'est dans la dernière image
answer-shown-then = C'était à l'écran il y a { $age }
answer-shown-since = Affiché depuis { $age }
answer-shown-at-least = Affiché il y a au moins { $age }, pendant { $duration } ou plus
answer-shown-for-frames =
    { $frames ->
        [1] Affiché il y a { $age }, pendant une image ({ $duration })
       *[other] Affiché il y a { $age }, pendant { $frames } images ({ $duration })
    }
answer-shown-for = Affiché il y a { $age }, pendant { $duration }
answer-shown-often = { $shown }, { $times } fois en tout
answer-shown-earlier = Affiché { $ago }.
answer-seconds-ago =
    { $count ->
        [1] il y a une seconde
       *[other] il y a { $count } secondes
    }
answer-minutes-ago =
    { $count ->
        [1] il y a une minute
       *[other] il y a { $count } minutes
    }
answer-hours-ago =
    { $count ->
        [1] il y a une heure
       *[other] il y a { $count } heures
    }
answer-days-ago =
    { $count ->
        [1] il y a un jour
       *[other] il y a { $count } jours
    }
answer-on-screen = sur { $screen }
answer-signal-lost = Le signal{ $on } a été perdu pendant { $duration }.
answer-mode-changed = L'image{ $on } est passée à { $size }.
answer-screen-state =
    { $state ->
        [no_signal] L'écran '{ $screen }' n'a pas de signal
        [no_device] L'écran '{ $screen }' est injoignable
        [no_sync] L'écran '{ $screen }' a un signal instable
       *[other] L'écran '{ $screen }' ne donne pas d'image ({ $english })
    }
answer-last-picture = sa dernière image date de { $age }
answer-shortened = Sur l'écran '{ $screen }' : { $cause }.
answer-incident =
    { $event ->
        [signal_lost] Le signal a été perdu { $when }
        [restarted] L'ordinateur a redémarré { $when }
       *[stopped] L'ordinateur s'est arrêté { $when }
    }
answer-incident-seconds-ago = il y a { $count } s
answer-incident-often = { $count } fois, la dernière { $ago }
answer-incident-with = avec { $line }
answer-incident-after = après { $line }
answer-incident-this = ce message
answer-incident-each-time = chaque fois
answer-incident-some-times = dont { $count } fois
answer-watched-text = Le texte que vous attendez
answer-watched-image = Le motif que vous attendez
answer-watched-appeared = { $subject } est apparu à l'écran.
answer-watched-gone = { $subject } a disparu de l'écran.
answer-watched-still = L'écran est immobile depuis { $seconds } secondes.
answer-watched-signal = Le signal de l'écran est perdu.
answer-offer-file = Pour garder { $file }, demandez-moi d'ajouter ce fichier au coffre.
answer-offer-files = Pour garder ces { $count } PDF, demandez-moi d'ajouter ces fichiers au coffre.
