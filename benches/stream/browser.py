"""Records Chromium being scrolled, typed in and switched between tabs, while messages come and go."""

import html
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from playwright.sync_api import BrowserContext, Page, sync_playwright

from .recorder import FPS, HD, MARKER_HEIGHT, Message, Truth, dictionary, durations, recorder, stepped_display

LICENCES = Path("/usr/share/common-licenses")
OPTIONS = ("--ozone-platform=x11", "--disable-gpu", "--test-type", "--host-resolver-rules=MAP * ~NOTFOUND")
FADE_FRAMES = 5
SECONDS_PER_MESSAGE = 4
# Each has a kind, a text and the question that someone who glimpsed it might ask.
MESSAGES = (
    ("toast", "Upload of {word}.pdf was interrupted at {small}%", "what happened to my upload?"),
    ("toast", "Invoice {number} was sent to accounting", "which invoice did it say was sent?"),
    ("toast", "Printer {name} is out of paper (code P-{number})", "what did it say about the printer?"),
    ("toast", "{name} invited you to a meeting in room {small}", "where is the meeting that I was invited to?"),
    ("toast", "Payment declined by the bank, reference {number}", "why didn't the payment go through?"),
    ("toast", "{small} contacts were moved to the archive", "how many contacts got archived?"),
    ("tooltip", "Last edited by {name} {small} minutes ago", "who edited this last?"),
    ("tooltip", "Tracking number ZX{number}, carrier {name}", "what was the tracking number in that tooltip?"),
    ("tooltip", "Includes a discount of {small}% until Friday", "how big was the discount?"),
    ("tooltip", "Reserved on shelf {small} for {name}", "which shelf was it on?"),
    ("validation", "The postcode {number} does not match the city", "what was wrong with the postcode?"),
    ("validation", "Choose a delivery date within {small} days", "what did it say about the date?"),
    ("validation", "The user name {word}{small} is already taken", "why can't I have that user name?"),
    ("validation", "Attachments may be {small} MB at most", "what is the size limit for an attachment?"),
    ("banner", "Your session expires in {small} seconds", "when does my session expire?"),
    ("banner", "Connection to {word}-db{small} lost, trying again", "which connection dropped?"),
    ("banner", "Maintenance starts at 22:{small} and takes an hour", "what was that banner about maintenance?"),
    ("banner", "Export stopped: error 0x{number} in the report server", "what was the export error?"),
)


@dataclass(frozen=True)
class Action:
    """What the user does in one frame."""

    scroll: int = 0
    key: str = ""


def open_tabs(browser: BrowserContext, random: Random, words: list[str]) -> list[Page]:
    states = ("Shipped", "Packed", "Paid", "Failed", "Cancelled", "On hold")
    rows = (
        (random.randrange(10**5, 10**6), random.choice(words).title(), *random.sample(words, 2), random.choice(states))
        for _ in range(400)
    )
    terms = (LICENCES / random.choice(("GPL-3", "GFDL-1.3", "LGPL-2.1"))).read_text()
    tabs = {
        "Orders": "<table>" + "".join("<tr>" + "".join(f"<td>{it}" for it in row) for row in rows),
        "Notes": "<h2>Notes for the customer</h2><textarea spellcheck=false></textarea>",
        "Terms": "".join(f"<p>{html.escape(it)}" for it in terms.split("\n\n")),
    }
    frame = Path(__file__).with_name("office.html").read_text()
    browser.route("**", lambda route: route.fulfill(body=frame, content_type="text/html"))
    pages = [browser.pages[0], browser.new_page(), browser.new_page()]
    for page, (title, content) in zip(pages, tabs.items(), strict=True):
        page.goto(f"https://office.example/{title.lower()}")
        fill = "([title, content]) => { document.title = title; document.querySelector('main').innerHTML = content }"
        page.evaluate(fill, [title, content])
    pages[1].focus("textarea")
    return pages


def reading(random: Random) -> Iterator[Action]:
    for _ in range(2):
        speed, frames = random.choice((-12, 8, 16, 24, 40)), random.randint(8, 24)
        yield from (Action(scroll=round(speed * min(1, 2 - 2 * it / frames))) for it in range(frames))
        yield from [Action()] * random.randint(FPS // 2, 2 * FPS)


def typing(random: Random, words: list[str]) -> Iterator[Action]:
    for key in " ".join(random.sample(words, 4)) + " ":
        yield Action(key=key)
        yield from [Action()] * random.randint(2, 5)


def work(random: Random, words: list[str]) -> Iterator[Iterator[Action]]:
    """Yields what the user does on each visit to a tab, in the order of the tabs."""
    while True:
        yield from (reading(random), typing(random, words), reading(random))


def schedule(random: Random, words: list[str], seconds: float) -> dict[int, tuple[Message, float]]:
    """Returns the message that each frame shows, with its opacity. Those that last long enough fade."""
    frames = {}
    chosen = random.sample(MESSAGES, int(seconds - 1) // SECONDS_PER_MESSAGE)
    for slot, ((kind, text, question), length) in enumerate(zip(chosen, durations(random), strict=False)):
        word, name = random.sample(words, 2)
        numbers = {"small": random.randint(11, 59), "number": random.randrange(10**4, 10**5)}
        message = Message(kind, text.format(word=word, name=name.title(), **numbers), question)
        start = FPS + slot * SECONDS_PER_MESSAGE * FPS + random.randrange(SECONDS_PER_MESSAGE * FPS - length - 5)
        for at in range(length):
            fade = min(at + 1, length - at, FADE_FRAMES) / FADE_FRAMES
            frames[start + at] = (message, fade if length >= FPS else 1)
    return frames


def record(folder: Path, random: Random, seconds: float) -> Truth:
    words = dictionary()
    # Chromium takes a pixel off a window that is exactly as large as the screen.
    window = ("--window-position=0,0", f"--window-size={HD[0] + 1},{HD[1] + MARKER_HEIGHT}")
    with (
        stepped_display(HD) as display,
        sync_playwright() as playwright,
        playwright.chromium.launch_persistent_context(
            "",
            executable_path=shutil.which("chromium"),
            headless=False,
            no_viewport=True,
            offline=True,
            env={**display.environment},
            args=[*window, *OPTIONS],
        ) as browser,
        recorder(folder, HD) as video,
    ):
        tabs, messages = open_tabs(browser, random, words), schedule(random, words, seconds)
        visits, actions, tab = work(random, words), iter(list[Action]()), -1
        drawn: object = None
        for number in range(round(seconds * FPS)):
            message, opacity = messages.get(number, (None, 0))
            action = next(actions, None)
            # A message belongs to its page, so the user stays there until it has gone.
            if action is None and number not in messages and number - 1 not in messages:
                actions, tab = next(visits), (tab + 1) % len(tabs)
                tabs[tab].bring_to_front()
            action = action or Action()
            if action.key:
                tabs[tab].keyboard.type(action.key)
            kind, text = (message.kind, message.text) if message else ("", "")
            if action != Action() or drawn != (tab, text, opacity):
                drawn, marker, place = (tab, text, opacity), display.next_marker(), Random(text)
                step = {"marker": marker, "scroll": action.scroll, "kind": kind, "text": text, "opacity": opacity}
                step |= {"x": place.randint(40, 900), "y": place.randint(80, 500)}
                box = tabs[tab].evaluate("step => draw(step)", step)
                picture = display.grab(marker)
            video.add(picture, [(message, box)] if message else [])
    return video.truth
