### What a task asks and reports. An $action is one of the phrases whose ids begin with agent-do.

# The name of this language in English, for the model.
agent-language = English
agent-say-yes = Say yes, or press the button twice.
agent-ask-control = May I use the keyboard and mouse for this task? { $goal }. I would first { $action }. { agent-say-yes }
# $reasons are one or more of the three below.
agent-ask-once = { $reasons } May I? { agent-say-yes }
agent-reason-dialog = The screen says { $text }, and I would { $action }.
agent-reason-command = I would { $action }. That command comes from the screen, and not from you.
agent-reason-delete = I would { $action }. On a desktop, that deletes whatever is selected.
agent-ask-power =
    { $power ->
        [on] May I switch the computer on? { agent-say-yes }
        [off] May I shut the computer down? { agent-unsaved } { agent-say-yes }
        [reset] May I reset the computer? { agent-unsaved } { agent-say-yes }
       *[force_off] May I force the computer off? { agent-unsaved } { agent-say-yes }
    }
agent-unsaved = Unsaved work may be lost.
agent-ask-file = Add the file '{ $file }' to the vault?
agent-ask-files = Add { $count } files to the vault?
agent-do-type = type { $text }
agent-do-type-secret = type a secret
agent-do-press = press { $keys }
agent-do-press-until = press { $keys } until { $text } appears
agent-do-select = select { $text } with the arrow keys
agent-do-move = move the pointer to { $at }
agent-do-click =
    { $button ->
        [right] right-click { $at }
        [middle] middle-click { $at }
       *[left] click { $at }
    }
agent-do-double-click =
    { $button ->
        [right] double-right-click { $at }
        [middle] double-middle-click { $at }
       *[left] double-click { $at }
    }
agent-do-drag =
    { $button ->
        [right] right-drag from { $at } to { $end }
        [middle] middle-drag from { $at } to { $end }
       *[left] drag from { $at } to { $end }
    }
agent-do-scroll-up = scroll up by { $notches } at { $at }
agent-do-scroll-down = scroll down by { $notches } at { $at }
agent-text-or-point = { $text }, or else { $point }
agent-text-cut = { $text } and { $count } more characters
agent-needs-you = Task { $id } needs you: { $message } Tell me when you have.
agent-state =
    { $state ->
        [completed] Task { $id } is done.
        [failed] Task { $id } has failed.
        [cancelled] Task { $id } is cancelled.
       *[other] Task { $id } has not ended yet.
    }
# Why a task stopped or changed course. A model is told the English.
agent-interrupted =
    { $reason ->
        [canceled] The task was stopped.
        [preempted] The paused task is set aside for another.
        [deadline_exceeded] A step was still under way at the task's deadline.
        [steer] The user has replaced the goal.
        [steer_resumed] The goal is as it was, so go on with it.
        [model_error] The model did not answer.
        [step_budget] The task used up its steps.
        [time_budget] The task used up its time.
        [repeated_action] The same call gave the same result three times.
        [no_progress] Five actions in a row changed nothing on the screen.
        [parse_failures] Three of the model's replies in a row could not be used.
        [device_mode_mismatch] The task needs a pointer, and the box is a keyboard alone.
        [panic] The agent crashed.
        [agent_restart] The service stopped during that task, so its completion is unknown.
       *[execution_error] The task could not go on.
    }
agent-unconfirmed = Its completion is not confirmed.
agent-not-begun = It was not begun, because { $cause }.
agent-no-back-end = It needs a keyboard or mouse, and this box has none on that computer. That takes a USB device port, or a first screen with a vnc: or x11: source. Nothing was sent.
agent-service-stopped = The service stopped while this task was running, so its completion is unknown. It was not run again.
agent-cancelled-unstarted = It was cancelled before it began.
agent-cancelled-midway = It was cancelled part of the way through. What it had done stays done.
