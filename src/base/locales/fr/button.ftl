### Model-translated from en/button.ftl, and not yet checked by a speaker of French.

button-confirmed = Je continue.
button-paused = En pause. Je ne regarde plus et je n'écoute plus.
button-resumed = Je regarde de nouveau.
button-still-paused = Je suis en pause. Maintenez le bouton pour reprendre.
button-clip-saved = Clip enregistré.
button-clip-saved-in-part = Clip enregistré. Il en manque une partie, car { $causes }.
button-clip-all-left-out = Aucun clip n'a été enregistré, car { $causes }.
button-clip-two-causes = { $first }, et { $second }
button-clip-denied-phrase = l'écran affichait "{ $phrase }", qui figure sur la liste d'exclusion
button-clip-cause =
    { $reason ->
        [denied] l'écran était exclu ou verrouillé, ou une tâche avait saisi un secret
        [paused] la capture était en pause, ou une tâche vous attendait
        [forgotten] vous avez demandé de l'oublier
        [card] l'écran affichait un numéro de carte
        [unread] son texte n'a pas été lu, et n'a donc pas pu être comparé à la liste d'exclusion
       *[other] la vidéo a été perdue
    }
button-clip-advice = Pour l'autoriser, retirez-le de la liste d'exclusion.
button-clip-busy = J'enregistre encore le dernier clip.
button-clip-full = Aucun clip n'a été enregistré. Supprimez-en d'abord quelques anciens.
button-clip-paused = Aucun clip n'a été enregistré, car je suis en pause.
button-clip-no-picture = Aucun clip n'a été enregistré, car je n'ai vu aucune image.
button-clip-failed = Le clip n'a pas pu être enregistré.
button-pairing-code = Le code d'association est { $code }. Je répète : { $code }.
button-pairing-address = Dans un navigateur, ouvrez { $address }.
button-pairing-other-address = Ou bien ouvrez { $address }.
button-pairing-certificate = Si le navigateur signale mon certificat, choisissez de continuer.
button-pairing-no-network = Je n'ai pas encore de réseau. Vérifiez le câble, puis appuyez de nouveau.
button-reset-warning = Réinitialisation. Cela efface tous les réglages, souvenirs et enregistrements. Pour annuler, relâchez maintenant.
button-reset-release = Pour tout effacer, relâchez maintenant.
button-reset-cancelled = Annulé. Rien n'a été effacé.
button-reset-erasing = Effacement en cours. Le boîtier va redémarrer.
