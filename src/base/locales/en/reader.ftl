### What the screen reader says, and the words that switch it.

reader-started = Screen reader on.
reader-stopped = Screen reader off.
reader-position = { $index } of { $count }
reader-checked = checked
reader-unchecked = not checked
reader-empty = blank
reader-deleted = { $text } deleted
reader-flood = { $count } new lines. The last are: { $last }
reader-unsure = I cannot tell what is selected.
reader-blank = No text on the screen.
reader-signal-lost = No signal from the computer.
reader-signal-back = The signal is back.
reader-withheld = This screen is private, so I do not read it.
reader-done = Done.
reader-failed = The screen reader could not be switched.
reader-rate = { $rate } words a minute.

# These are lists, as in word.ftl. A message that has only the name, one of the next four and fillers is an order.
reader-name-words = screen reader, screenreader, reader mode, reader
reader-on-words = on, start, enable
reader-off-words = off, stop, disable
reader-faster-words = faster, speed up
reader-slower-words = slower, slow down
reader-filler-words = turn, switch, the, my, please, can you, could you, make, speak, talk, now
# A question with one of these asks what is selected.
reader-selection-words = selected, selection, highlighted, focused, focus, where am i
