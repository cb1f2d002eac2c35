### Model-translated from en/fault.ftl, and not yet checked by a speaker of French.

fault-no-model = Aucun modèle n'est configuré.
fault-timed-out = La réponse a pris trop de temps.
fault-microphone = Mon microphone ne fonctionne pas. Vérifiez qu'il est branché.
fault-speech-host = Je ne peux pas reconnaître la parole, car le serveur vocal ne répond pas.
fault-provider = La connexion au service vocal a échoué.
fault-provider-key = Le service vocal a refusé ma clé.
fault-model-unreachable = Je n'arrive pas à joindre le serveur du modèle. Vérifiez qu'il est allumé.
fault-model-not-ready = Le serveur du modèle n'est pas prêt. Réessayez dans un instant.
fault-model-key = Le serveur du modèle a refusé ma clé.
fault-cut-off = La réponse a été coupée.
fault-no-answer = Le modèle n'a pas répondu.
fault-none = L'écoute fonctionne.
fault-read-myself = J'ai lu l'écran moi-même.
fault-no-model-written = Aucun modèle n'est configuré, cette réponse vient donc de l'OCR.
fault-no-answer-written = Le modèle n'a pas répondu ({ $cause }), cette réponse vient donc de l'OCR.
