### Model-translated from English.

reader-started = Lector de pantalla activado.
reader-stopped = Lector de pantalla desactivado.
reader-position = { $index } de { $count }
reader-checked = marcado
reader-unchecked = sin marcar
reader-empty = en blanco
reader-deleted = { $text } borrado
reader-flood = { $count } líneas nuevas. Las últimas son: { $last }
reader-unsure = No sé qué está seleccionado.
reader-blank = No hay texto en la pantalla.
reader-signal-lost = No hay señal del ordenador.
reader-signal-back = La señal ha vuelto.
reader-withheld = Esta pantalla es privada, así que no la leo.
reader-done = Hecho.
reader-failed = No se pudo cambiar el lector de pantalla.
reader-rate = { $rate } palabras por minuto.
reader-name-words = lector de pantalla
reader-on-words = activa, activar, enciende, encender, inicia, iniciar
reader-off-words = desactiva, desactivar, apaga, apagar, detén, detener
reader-faster-words = más rápido, más deprisa
reader-slower-words = más lento, más despacio
reader-filler-words = el, por favor, puedes, habla, ahora
reader-selection-words = seleccionado, seleccionada, selección, resaltado, dónde estoy
