### Model-translated from English.

reader-started = Lecteur d'écran activé.
reader-stopped = Lecteur d'écran désactivé.
reader-position = { $index } sur { $count }
reader-checked = coché
reader-unchecked = non coché
reader-empty = vide
reader-deleted = { $text } supprimé
reader-flood = { $count } nouvelles lignes. Voici les dernières : { $last }
reader-unsure = Je ne sais pas ce qui est sélectionné.
reader-blank = Aucun texte à l'écran.
reader-signal-lost = Aucun signal de l'ordinateur.
reader-signal-back = Le signal est revenu.
reader-withheld = Cet écran est privé, je ne le lis donc pas.
reader-done = C'est fait.
reader-failed = Le lecteur d'écran n'a pas pu être modifié.
reader-rate = { $rate } mots par minute.
reader-name-words = lecteur d'écran
reader-on-words = active, activer, activez, allume, allumer, démarre, démarrer
reader-off-words = désactive, désactiver, désactivez, éteins, éteindre, arrête, arrêter
reader-faster-words = plus vite, plus rapide, accélère
reader-slower-words = moins vite, plus lent, plus lentement, ralentis
reader-filler-words = le, s'il te plaît, s'il vous plaît, peux-tu, parle, maintenant
reader-selection-words = sélectionné, sélectionnée, sélection, surbrillance, où suis-je
