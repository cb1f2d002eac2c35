### Model-translated from en/button.ftl, and not yet checked by a speaker of Spanish.

button-confirmed = Continúo.
button-paused = En pausa. No veo ni escucho.
button-resumed = Vuelvo a mirar.
button-still-paused = Estoy en pausa. Mantenga pulsado el botón para continuar.
button-clip-saved = Clip guardado.
button-clip-saved-in-part = Clip guardado. Falta una parte, porque { $causes }.
button-clip-all-left-out = No se ha guardado ningún clip, porque { $causes }.
button-clip-two-causes = { $first }, y { $second }
button-clip-denied-phrase = la pantalla mostraba "{ $phrase }", que está en la lista de exclusión
button-clip-cause =
    { $reason ->
        [denied] la pantalla estaba excluida o bloqueada, o una tarea había escrito un secreto
        [paused] la captura estaba en pausa, o una tarea le estaba esperando
        [forgotten] usted pidió olvidarlo
        [card] la pantalla mostraba un número de tarjeta
        [unread] su texto no se leyó, y no se pudo comparar con la lista de exclusión
       *[other] el vídeo se perdió
    }
button-clip-advice = Para permitirlo, quítelo de la lista de exclusión.
button-clip-busy = Todavía estoy guardando el último clip.
button-clip-full = No se ha guardado ningún clip. Borre primero algunos antiguos.
button-clip-paused = No se ha guardado ningún clip, porque estoy en pausa.
button-clip-no-picture = No se ha guardado ningún clip, porque no he visto ninguna imagen.
button-clip-failed = No se ha podido guardar el clip.
button-pairing-code = El código de emparejamiento es { $code }. Repito: { $code }.
button-pairing-address = En un navegador, abra { $address }.
button-pairing-other-address = O bien abra { $address }.
button-pairing-certificate = Si el navegador avisa sobre mi certificado, elija continuar.
button-pairing-no-network = Todavía no tengo red. Compruebe el cable y vuelva a pulsar.
button-reset-warning = Restablecimiento de fábrica. Esto borra todos los ajustes, recuerdos y grabaciones. Para cancelar, suelte ahora.
button-reset-release = Para borrarlo todo, suelte ahora.
button-reset-cancelled = Cancelado. No se ha borrado nada.
button-reset-erasing = Borrando. El aparato se reiniciará.
