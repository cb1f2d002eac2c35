### Model-translated from en/fault.ftl, and not yet checked by a speaker of Spanish.

fault-no-model = No hay ningún modelo configurado.
fault-timed-out = La respuesta ha tardado demasiado.
fault-microphone = Mi micrófono no funciona. Compruebe que está conectado.
fault-speech-host = No puedo reconocer el habla, porque el servidor de voz no responde.
fault-provider = La conexión con el servicio de voz ha fallado.
fault-provider-key = El servicio de voz ha rechazado mi clave.
fault-model-unreachable = No puedo contactar con el servidor del modelo. Compruebe que está encendido.
fault-model-not-ready = El servidor del modelo no está listo. Inténtelo de nuevo en un momento.
fault-model-key = El servidor del modelo ha rechazado mi clave.
fault-cut-off = La respuesta se ha cortado.
fault-no-answer = El modelo no ha respondido.
fault-none = La escucha funciona.
fault-read-myself = He leído la pantalla por mi cuenta.
fault-no-model-written = No hay ningún modelo configurado, así que esta respuesta viene del OCR.
fault-no-answer-written = El modelo no ha respondido ({ $cause }), así que esta respuesta viene del OCR.
