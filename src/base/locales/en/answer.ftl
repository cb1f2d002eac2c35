### What the box says around the screen's own text, in an answer without a model and when a watch fires.
### $age and $duration are lengths of time, such as "2.5 s". A $cause is a clause, and may be in English.

answer-stopped = All right.
answer-no-error = I saw no error { $when }.
answer-no-text = I read no text { $when }.
answer-when-then = at that time
answer-when-lately = in the last { $duration }
answer-no-text-now = I read no text on the screen.
answer-words-unseen = I did not see your words.
answer-too-old = I have nothing from that time. Beyond the last minute, only the timeline keeps text.
answer-not-in-recording = I found nothing about that in the screen's recording.
answer-search-incomplete = I could not finish looking through the screen's recording.
answer-no-match = I found nothing about that.
answer-blind = I cannot see the screen, because { $cause }.
answer-cause-paused = capture is paused, and nothing of the screen is kept
answer-cause-no-pictures = there are no pictures: { $cause }
answer-cause-not-kept = only the last { $duration } are kept
# $phrase and $argument are in quotation marks.
answer-cause-denied = the screen matches { $phrase } on the deny list; `afterimage eyes deny --remove { $argument }` allows it
answer-cause-unchecked = the screen could not be checked against the deny list
answer-not-kept = This answer is not kept, because { $cause }.
answer-kept-from-model = A screen was kept from the model, because { $cause }.
answer-kept-from-model-spoken = I left out a screen, because { $phrase } is on the deny list.
answer-left-out = Some is left out, because { $cause }.
answer-text-missing = Text may be missing: { $cause }.
# These follow a quotation, and have no full stop.
answer-shown-now = That is in the last picture
answer-shown-then = That was on the screen { $age } ago
answer-shown-since = Shown since { $age } ago
answer-shown-at-least = Shown at least { $age } ago, for { $duration } or more
answer-shown-for-frames =
    { $frames ->
        [1] Shown { $age } ago, for 1 frame ({ $duration })
       *[other] Shown { $age } ago, for { $frames } frames ({ $duration })
    }
answer-shown-for = Shown { $age } ago, for { $duration }
answer-shown-often = { $shown }, { $times } times in all
# $ago is one of the four below.
answer-shown-earlier = Shown { $ago }.
answer-seconds-ago =
    { $count ->
        [1] 1 second ago
       *[other] { $count } seconds ago
    }
answer-minutes-ago =
    { $count ->
        [1] 1 minute ago
       *[other] { $count } minutes ago
    }
answer-hours-ago =
    { $count ->
        [1] 1 hour ago
       *[other] { $count } hours ago
    }
answer-days-ago =
    { $count ->
        [1] 1 day ago
       *[other] { $count } days ago
    }
# Where there are several screens, this is $on, after a space. Otherwise $on is empty.
answer-on-screen = on { $screen }
answer-signal-lost = The signal{ $on } was lost for { $duration }.
answer-mode-changed = The picture{ $on } changed to { $size }.
# This has no full stop. $english words the $state, as in "has no video encoder".
answer-screen-state =
    { $state ->
        [no_signal] Screen '{ $screen }' { $english }
        [no_device] Screen '{ $screen }' { $english }
        [no_sync] Screen '{ $screen }' { $english }
       *[other] Screen '{ $screen }' { $english }
    }
answer-last-picture = its last picture is { $age } old
answer-shortened = On screen '{ $screen }', { $cause }.
# An incident is told as what happened and when, and then the line that came before it.
answer-incident =
    { $event ->
        [signal_lost] The signal was lost { $when }
        [restarted] The computer restarted { $when }
       *[stopped] The computer stopped { $when }
    }
answer-incident-seconds-ago = { $count } s ago
answer-incident-often = { $count } times, most recently { $ago }
answer-incident-with = with { $line }
answer-incident-after = after { $line }
# This is the $line if it has just been quoted.
answer-incident-this = this
answer-incident-each-time = each time
answer-incident-some-times = { $count } of them
answer-watched-text = The text that you are watching for
answer-watched-image = The image that you are watching for
answer-watched-appeared = { $subject } has appeared on the screen.
answer-watched-gone = { $subject } has gone from the screen.
answer-watched-still = The screen has been still for { $seconds } seconds.
answer-watched-signal = The screen's signal has dropped.
answer-offer-file = To keep { $file }, ask me to add this file to the vault.
answer-offer-files = To keep those { $count } PDFs, ask me to add these files to the vault.
