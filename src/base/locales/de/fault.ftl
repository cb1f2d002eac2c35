### Model-translated from en/fault.ftl, and not yet checked by a speaker of German.

fault-no-model = Es ist kein Modell eingerichtet.
fault-timed-out = Die Antwort hat zu lange gedauert.
fault-microphone = Mein Mikrofon funktioniert nicht. Prüfen Sie, ob es eingesteckt ist.
fault-speech-host = Ich kann keine Sprache erkennen, denn der Sprachserver antwortet nicht.
fault-provider = Die Verbindung zum Sprachdienst ist fehlgeschlagen.
fault-provider-key = Der Sprachdienst hat meinen Schlüssel abgelehnt.
fault-model-unreachable = Ich erreiche den Modellserver nicht. Prüfen Sie, ob er eingeschaltet ist.
fault-model-not-ready = Der Modellserver ist nicht bereit. Versuchen Sie es gleich noch einmal.
fault-model-key = Der Modellserver hat meinen Schlüssel abgelehnt.
fault-cut-off = Die Antwort wurde abgeschnitten.
fault-no-answer = Das Modell hat nicht geantwortet.
fault-none = Das Hören funktioniert.
fault-read-myself = Ich habe den Bildschirm selbst gelesen.
fault-no-model-written = Es ist kein Modell eingerichtet, daher stammt diese Antwort aus der Texterkennung.
fault-no-answer-written = Das Modell hat nicht geantwortet ({ $cause }), daher stammt diese Antwort aus der Texterkennung.
