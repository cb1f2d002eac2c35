### Model-translated from en/agent.ftl, and not yet checked by a speaker of French.

agent-language = French
agent-say-yes = Dites oui, ou appuyez deux fois sur le bouton.
agent-ask-control = Puis-je utiliser le clavier et la souris pour cette tâche ? { $goal }. Je voudrais d'abord { $action }. { agent-say-yes }
agent-ask-once = { $reasons } Puis-je le faire ? { agent-say-yes }
agent-reason-dialog = L'écran affiche { $text }, et je voudrais { $action }.
agent-reason-command = Je voudrais { $action }. Cette commande vient de l'écran, et non de vous.
agent-reason-delete = Je voudrais { $action }. Sur un bureau, cela supprime tout ce qui est sélectionné.
agent-ask-power =
    { $power ->
        [on] Puis-je allumer l'ordinateur ? { agent-say-yes }
        [off] Puis-je éteindre l'ordinateur ? { agent-unsaved } { agent-say-yes }
        [reset] Puis-je forcer le redémarrage de l'ordinateur ? { agent-unsaved } { agent-say-yes }
       *[force_off] Puis-je forcer l'arrêt de l'ordinateur ? { agent-unsaved } { agent-say-yes }
    }
agent-unsaved = Le travail non enregistré peut être perdu.
agent-ask-file = Ajouter le fichier '{ $file }' au coffre ?
agent-ask-files = Ajouter { $count } fichiers au coffre ?
agent-do-type = taper { $text }
agent-do-type-secret = taper un secret
agent-do-press = appuyer sur { $keys }
agent-do-press-until = appuyer sur { $keys } jusqu'à ce que { $text } apparaisse
agent-do-select = sélectionner { $text } avec les flèches
agent-do-move = placer le pointeur sur { $at }
agent-do-click =
    { $button ->
        [right] faire un clic droit sur { $at }
        [middle] faire un clic du milieu sur { $at }
       *[left] cliquer sur { $at }
    }
agent-do-double-click =
    { $button ->
        [right] faire un double clic droit sur { $at }
        [middle] faire un double clic du milieu sur { $at }
       *[left] double-cliquer sur { $at }
    }
agent-do-drag =
    { $button ->
        [right] faire glisser de { $at } à { $end } avec le bouton droit
        [middle] faire glisser de { $at } à { $end } avec le bouton du milieu
       *[left] faire glisser de { $at } à { $end }
    }
agent-do-scroll-up = faire défiler de { $notches } vers le haut sur { $at }
agent-do-scroll-down = faire défiler de { $notches } vers le bas sur { $at }
agent-text-or-point = { $text }, ou à défaut { $point }
agent-text-cut = { $text } et { $count } autres caractères
agent-needs-you = La tâche { $id } a besoin de vous : { $message } Dites-moi quand c'est fait.
agent-state =
    { $state ->
        [completed] La tâche { $id } est terminée.
        [failed] La tâche { $id } a échoué.
        [cancelled] La tâche { $id } est annulée.
       *[other] La tâche { $id } n'est pas encore terminée.
    }
agent-interrupted =
    { $reason ->
        [canceled] La tâche a été arrêtée.
        [preempted] La tâche en pause est mise de côté pour une autre.
        [deadline_exceeded] Une étape était encore en cours à l'échéance de la tâche.
        [steer] L'objectif a été remplacé.
        [steer_resumed] L'objectif reste le même.
        [model_error] Le modèle n'a pas répondu.
        [step_budget] La tâche a épuisé ses étapes.
        [time_budget] La tâche a épuisé son temps.
        [repeated_action] Le même appel a donné trois fois le même résultat.
        [no_progress] Cinq actions de suite n'ont rien changé à l'écran.
        [parse_failures] Trois réponses de suite du modèle étaient inutilisables.
        [device_mode_mismatch] La tâche a besoin d'une souris, et le boîtier n'est qu'un clavier.
        [panic] L'agent a planté.
        [agent_restart] Le service s'est arrêté pendant cette tâche, son issue est donc inconnue.
       *[execution_error] La tâche n'a pas pu continuer.
    }
agent-unconfirmed = Son achèvement n'est pas confirmé.
agent-not-begun = Elle n'a pas été commencée : { $cause }.
agent-no-back-end = Elle a besoin d'un clavier ou d'une souris, et ce boîtier n'en a pas sur cet ordinateur. Il faut un port USB de périphérique, ou un premier écran avec une source vnc: ou x11:. Rien n'a été envoyé.
agent-service-stopped = Le service s'est arrêté pendant cette tâche, son issue est donc inconnue. Elle n'a pas été relancée.
agent-cancelled-unstarted = Elle a été annulée avant de commencer.
agent-cancelled-midway = Elle a été annulée en cours de route. Ce qu'elle a fait reste fait.
