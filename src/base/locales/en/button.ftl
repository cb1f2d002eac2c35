### What the box says after a press, and as it is paired or reset.

button-confirmed = Going ahead.
button-paused = Paused. I am neither watching nor listening.
button-resumed = Watching again.
button-still-paused = I am paused. Hold the button to resume.
button-clip-saved = Clip saved.
# $causes are one or more of the causes below.
button-clip-saved-in-part = Clip saved. Part of it is left out, because { $causes }.
button-clip-all-left-out = No clip was saved, because { $causes }.
button-clip-two-causes = { $first }, and { $second }
button-clip-denied-phrase = the screen showed "{ $phrase }", which is on the deny list
button-clip-cause =
    { $reason ->
        [denied] the screen was denied or locked, or a task had typed a secret
        [paused] capture was paused, or a task was waiting for you
        [forgotten] you asked to forget it
        [card] the screen showed a card number
        [unread] its text was not read, so it could not be checked against the deny list
       *[other] its video was lost
    }
button-clip-advice = To allow it, take it off the deny list.
button-clip-busy = I am still saving the last clip.
button-clip-full = No clip was saved. Delete some old ones first.
button-clip-paused = No clip was saved, because I am paused.
button-clip-no-picture = No clip was saved, because I have seen no picture.
button-clip-failed = The clip could not be saved.
button-pairing-code = The pairing code is { $code }. Once more: { $code }.
button-pairing-address = In a browser, open { $address }.
button-pairing-other-address = Or open { $address }.
button-pairing-certificate = If the browser warns about my certificate, choose to go on.
button-pairing-no-network = I have no network yet. Check the cable, and press again.
button-reset-warning = Factory reset. This erases every setting, memory and recording. To cancel, let go now.
button-reset-release = To erase everything, let go now.
button-reset-cancelled = Cancelled. Nothing was erased.
button-reset-erasing = Erasing. The box will start again.
