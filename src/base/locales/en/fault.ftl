### Why the box cannot listen or answer. Whoever hears this cannot look anything up.

fault-no-model = No model is set up.
fault-timed-out = The answer took too long.
fault-microphone = My microphone does not work. Check that it is plugged in.
fault-speech-host = I cannot make out speech, because the speech host does not answer.
fault-provider = The connection to the voice service failed.
fault-provider-key = The voice service refused my key.
fault-model-unreachable = I cannot reach the model host. Check that it is switched on.
fault-model-not-ready = The model host is not ready. Try again in a moment.
fault-model-key = The model host refused my key.
fault-cut-off = The answer was cut off.
fault-no-answer = The model gave no answer.
# The doctor has one host say this, and another write it down.
fault-none = Hearing works.
# These three end an answer that no model gave. The first is spoken, after one of the above.
fault-read-myself = I read the screen myself.
fault-no-model-written = No model is set up, so this answer comes from OCR.
fault-no-answer-written = The model did not answer ({ $cause }), so this answer comes from OCR.
