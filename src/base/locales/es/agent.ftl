### Model-translated from en/agent.ftl, and not yet checked by a speaker of Spanish.

agent-language = Spanish
agent-say-yes = Diga sí, o pulse el botón dos veces.
agent-ask-control = ¿Puedo usar el teclado y el ratón para esta tarea? { $goal }. Primero quiero { $action }. { agent-say-yes }
agent-ask-once = { $reasons } ¿Puedo? { agent-say-yes }
agent-reason-dialog = La pantalla dice { $text }, y quiero { $action }.
agent-reason-command = Quiero { $action }. Esa orden viene de la pantalla, y no de usted.
agent-reason-delete = Quiero { $action }. En un escritorio, eso borra todo lo que esté seleccionado.
agent-ask-power =
    { $power ->
        [on] ¿Puedo encender el ordenador? { agent-say-yes }
        [off] ¿Puedo apagar el ordenador? { agent-unsaved } { agent-say-yes }
        [reset] ¿Puedo forzar el reinicio del ordenador? { agent-unsaved } { agent-say-yes }
       *[force_off] ¿Puedo forzar el apagado del ordenador? { agent-unsaved } { agent-say-yes }
    }
agent-unsaved = Puede perderse el trabajo sin guardar.
agent-ask-file = ¿Añado el archivo '{ $file }' a la bóveda?
agent-ask-files = ¿Añado { $count } archivos a la bóveda?
agent-do-type = escribir { $text }
agent-do-type-secret = escribir un secreto
agent-do-press = pulsar { $keys }
agent-do-press-until = pulsar { $keys } hasta que aparezca { $text }
agent-do-select = seleccionar { $text } con las flechas
agent-do-move = mover el puntero a { $at }
agent-do-click =
    { $button ->
        [right] hacer clic derecho en { $at }
        [middle] hacer clic central en { $at }
       *[left] hacer clic en { $at }
    }
agent-do-double-click =
    { $button ->
        [right] hacer doble clic derecho en { $at }
        [middle] hacer doble clic central en { $at }
       *[left] hacer doble clic en { $at }
    }
agent-do-drag =
    { $button ->
        [right] arrastrar de { $at } a { $end } con el botón derecho
        [middle] arrastrar de { $at } a { $end } con el botón central
       *[left] arrastrar de { $at } a { $end }
    }
agent-do-scroll-up = desplazar { $notches } hacia arriba en { $at }
agent-do-scroll-down = desplazar { $notches } hacia abajo en { $at }
agent-text-or-point = { $text }, o si no { $point }
agent-text-cut = { $text } y { $count } caracteres más
agent-needs-you = La tarea { $id } le necesita: { $message } Avíseme cuando lo haya hecho.
agent-state =
    { $state ->
        [completed] La tarea { $id } ha terminado.
        [failed] La tarea { $id } ha fallado.
        [cancelled] La tarea { $id } está cancelada.
       *[other] La tarea { $id } aún no ha terminado.
    }
agent-interrupted =
    { $reason ->
        [canceled] La tarea se ha detenido.
        [preempted] La tarea en pausa se aparta por otra.
        [deadline_exceeded] Un paso seguía en curso al vencer el plazo de la tarea.
        [steer] Se ha cambiado el objetivo.
        [steer_resumed] El objetivo sigue siendo el mismo.
        [model_error] El modelo no ha respondido.
        [step_budget] La tarea ha agotado sus pasos.
        [time_budget] La tarea ha agotado su tiempo.
        [repeated_action] La misma llamada dio tres veces el mismo resultado.
        [no_progress] Cinco acciones seguidas no cambiaron nada en la pantalla.
        [parse_failures] Tres respuestas seguidas del modelo no se pudieron usar.
        [device_mode_mismatch] La tarea necesita un ratón, y el aparato es solo un teclado.
        [panic] El agente ha fallado.
        [agent_restart] El servicio se detuvo durante esa tarea, así que se desconoce su resultado.
       *[execution_error] La tarea no ha podido continuar.
    }
agent-unconfirmed = No está confirmado que haya terminado.
agent-not-begun = No se ha empezado: { $cause }.
agent-no-back-end = Necesita teclado o ratón, y este aparato no tiene ninguno en ese ordenador. Hace falta un puerto USB de dispositivo, o una primera pantalla con una fuente vnc: o x11:. No se ha enviado nada.
agent-service-stopped = El servicio se detuvo mientras se ejecutaba esta tarea, así que se desconoce su resultado. No se ha repetido.
agent-cancelled-unstarted = Se canceló antes de empezar.
agent-cancelled-midway = Se canceló a medias. Lo que hizo, hecho queda.
