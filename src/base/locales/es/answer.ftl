### Model-translated from en/answer.ftl, and not yet checked by a speaker of Spanish.

answer-stopped = De acuerdo.
answer-no-error = No he visto ningún error { $when }.
answer-no-text = No he leído ningún texto { $when }.
answer-when-then = en ese momento
answer-when-lately = en los últimos { $duration }
answer-no-text-now = No leo ningún texto en la pantalla.
answer-words-unseen = No he visto sus palabras.
answer-too-old = No tengo nada de ese momento. Más allá del último minuto, solo la cronología guarda texto.
answer-not-in-recording = No he encontrado nada sobre eso en la grabación de la pantalla.
answer-search-incomplete = No he podido terminar de revisar la grabación de la pantalla.
answer-no-match = No he encontrado nada sobre eso.
answer-blind = No puedo ver la pantalla, porque { $cause }.
answer-cause-paused = la captura está en pausa, y no se guarda nada de la pantalla
answer-cause-no-pictures = no hay imágenes: { $cause }
answer-cause-not-kept = solo se guardan los últimos { $duration }
answer-cause-denied = la pantalla coincide con { $phrase } en la lista de exclusión; `afterimage eyes deny --remove { $argument }` la permite
answer-cause-unchecked = no se pudo comparar la pantalla con la lista de exclusión
answer-not-kept = Esta respuesta no se guarda, porque { $cause }.
answer-kept-from-model = No se ha mostrado una pantalla al modelo, porque { $cause }.
answer-kept-from-model-spoken = He omitido una pantalla, porque { $phrase } está en la lista de exclusión.
answer-left-out = Falta una parte, porque { $cause }.
answer-text-missing = Puede faltar texto: { $cause }.
answer-shown-now = Eso está en la última imagen
answer-shown-then = Eso estaba en la pantalla hace { $age }
answer-shown-since = Visible desde hace { $age }
answer-shown-at-least = Apareció hace al menos { $age }, durante { $duration } o más
answer-shown-for-frames =
    { $frames ->
        [1] Apareció hace { $age }, durante un fotograma ({ $duration })
       *[other] Apareció hace { $age }, durante { $frames } fotogramas ({ $duration })
    }
answer-shown-for = Apareció hace { $age }, durante { $duration }
answer-shown-often = { $shown }, { $times } veces en total
answer-shown-earlier = Apareció { $ago }.
answer-seconds-ago =
    { $count ->
        [1] hace un segundo
       *[other] hace { $count } segundos
    }
answer-minutes-ago =
    { $count ->
        [1] hace un minuto
       *[other] hace { $count } minutos
    }
answer-hours-ago =
    { $count ->
        [1] hace una hora
       *[other] hace { $count } horas
    }
answer-days-ago =
    { $count ->
        [1] hace un día
       *[other] hace { $count } días
    }
answer-on-screen = en { $screen }
answer-signal-lost = La señal{ $on } se perdió durante { $duration }.
answer-mode-changed = La imagen{ $on } cambió a { $size }.
answer-screen-state =
    { $state ->
        [no_signal] La pantalla '{ $screen }' no tiene señal
        [no_device] No se puede acceder a la pantalla '{ $screen }'
        [no_sync] La pantalla '{ $screen }' tiene una señal inestable
       *[other] La pantalla '{ $screen }' no da imagen ({ $english })
    }
answer-last-picture = su última imagen es de hace { $age }
answer-shortened = En la pantalla '{ $screen }': { $cause }.
answer-incident =
    { $event ->
        [signal_lost] La señal se perdió { $when }
        [restarted] El ordenador se reinició { $when }
       *[stopped] El ordenador se detuvo { $when }
    }
answer-incident-seconds-ago = hace { $count } s
answer-incident-often = { $count } veces, la última { $ago }
answer-incident-with = con { $line }
answer-incident-after = tras { $line }
answer-incident-this = este mensaje
answer-incident-each-time = cada vez
answer-incident-some-times = { $count } de ellas
answer-watched-text = El texto que usted vigila
answer-watched-image = La imagen que usted vigila
answer-watched-appeared = { $subject } ha aparecido en la pantalla.
answer-watched-gone = { $subject } ha desaparecido de la pantalla.
answer-watched-still = La pantalla lleva { $seconds } segundos sin cambiar.
answer-watched-signal = Se ha perdido la señal de la pantalla.
answer-offer-file = Para conservar { $file }, pídame que añada este archivo a la bóveda.
answer-offer-files = Para conservar esos { $count } PDF, pídame que añada estos archivos a la bóveda.
