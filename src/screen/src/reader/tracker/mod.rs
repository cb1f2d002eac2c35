//! The sans-IO state machine that follows the screen. Frames, readings and the time go in, and announcements come out.
//!
//! Each frame is compared with the last *scene*, which is a picture at rest with its text. A bar or a ring that has
//! moved to text of that scene is announced at once, with no OCR. Everything else waits until the screen rests.

mod caret;

use std::time::Duration;

use base::clock::Timestamp;
use ocr::OcrPage;
use picture::Planes;
use protocol::{Rect, SelectedItem, Size};

use super::announcement::Announcement;
use super::cells::ChangedCells;
use super::comparison::{Comparison, Outcome, OutcomeKind, Scene};
use super::focus::Focus;
use super::shapes::{self, Shape, ShapeKind};
use super::view::View;
use super::{output, pixels, selection};

/// A program paints one step within this time.
const REST_TIME: Duration = Duration::from_millis(50);
/// A page may be painted in parts. So what no key has plainly caused is said only after this much rest.
const LONG_REST_TIME: Duration = Duration::from_millis(300);
/// A screen that never rests is read this often.
const MAX_READ_DELAY: Duration = Duration::from_millis(400);
const MAX_OUTPUT_DELAY: Duration = Duration::from_secs(3);
/// A row that keeps changing is said this seldom.
const UPDATE_INTERVAL: Duration = Duration::from_secs(8);
/// A change of mode interrupts the signal for less time than this.
const SIGNAL_TIMEOUT: Duration = Duration::from_millis(1500);
/// What appears this soon after a move is the item's help.
const HELP_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Tracker {
    scene: Option<Scene>,
    /// The scene that a dialog or a list has covered.
    beneath: Option<Scene>,
    /// What was last announced as selected, which may be newer than the scene.
    focus: Option<Focus>,
    moved_at: Timestamp,
    help: Option<Announcement>,
    /// The last frame, as it came and without its caret.
    frame: Option<[Planes; 2]>,
    /// The focus ring, which is hidden from OCR.
    ring: Option<Rect>,
    caret: Option<Rect>,
    caret_size: Option<Size>,
    announced_caret: Option<Rect>,
    unsettled: Option<Unsettled>,
    /// The picture that is being read, and when that began.
    reading: Option<(Planes, Timestamp)>,
    /// A reading that waits for the long rest.
    held: Option<View>,
    updates: Vec<(Rect, Timestamp)>,
    signal: Signal,
}

/// The screen has changed since the scene.
#[derive(Clone, Copy)]
struct Unsettled {
    since: Timestamp,
    changed_at: Timestamp,
    /// The time of the first change that no reading covers.
    unread_since: Option<Timestamp>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Signal {
    #[default]
    Present,
    Missing {
        since: Timestamp,
    },
    AnnouncedAsLost,
}

impl Tracker {
    pub fn on_frame(&mut self, frame: Planes, now: Timestamp) -> Vec<Announcement> {
        let was_lost = std::mem::take(&mut self.signal) == Signal::AnnouncedAsLost;
        let mut announcements = Vec::from_iter(was_lost.then_some(Announcement::SignalBack));
        let differ = |old: &Planes, new: &Planes| !ChangedCells::between(&old.luma, &new.luma).is_empty();
        if self.frame.as_ref().is_none_or(|[last, _]| differ(last, &frame)) {
            let shapes = self.scene.as_ref().map_or_else(Vec::new, |it| {
                let before = &it.view.picture;
                shapes::find(before, &frame, &ChangedCells::between(&before.luma, &frame.luma))
            });
            let last_caret = self.caret;
            let picture = self.take_caret(&frame, &shapes);
            if self.caret != last_caret || self.frame.as_ref().is_none_or(|[_, last]| differ(last, &picture))
            {
                let unsettled = self.unsettled.get_or_insert(Unsettled {
                    since: now,
                    changed_at: now,
                    unread_since: None,
                });
                unsettled.changed_at = now;
                unsettled.unread_since.get_or_insert(now);
                self.held = None;
                announcements.extend(self.follow_move(&picture, &shapes, now));
            }
            self.frame = Some([frame, picture]);
        }
        announcements
    }

    pub fn on_no_signal(&mut self, now: Timestamp) {
        if self.signal == Signal::Present {
            self.signal = Signal::Missing { since: now };
        }
    }

    /// Returns a picture whose text is wanted. Give that to [`on_page`](Self::on_page).
    pub fn picture_to_read(&mut self, now: Timestamp) -> Option<Planes> {
        let Unsettled { changed_at, unread_since, .. } =
            self.unsettled.as_mut().filter(|_| self.reading.is_none())?;
        unread_since.take_if(|since| now - *changed_at >= REST_TIME || now - *since >= MAX_READ_DELAY)?;
        let [_, picture] = self.frame.clone()?;
        self.reading = Some((picture.clone(), now));
        // Otherwise the older reading would come due, and count as the screen's last.
        self.held = None;
        let ring = self.ring.filter(|it| it.fraction_inside(picture.size().to_rect()) == 1.0);
        Some(ring.map_or_else(|| picture.clone(), |ring| pixels::erase_ring(&picture, ring)))
    }

    /// Returns false if the last picture's text is no longer wanted.
    pub fn awaits_page(&self) -> bool {
        self.reading.is_some()
    }

    pub fn on_page(&mut self, page: OcrPage, now: Timestamp) -> Vec<Announcement> {
        // A reading from before the last move would announce the item that was left.
        let reading = self.reading.take().filter(|(_, began)| *began >= self.moved_at);
        self.held = reading.map(|(picture, _)| View::new(picture, page));
        self.settle(now)
    }

    /// Takes the place of [`on_page`](Self::on_page) if the text may not be said.
    pub fn on_withheld_page(&mut self) {
        let unsettled = self.unsettled.filter(|it| it.unread_since.is_some());
        *self = Self { frame: self.frame.take(), unsettled, signal: self.signal, ..Self::default() };
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        self.has_lost_signal(now)
            || self.held.is_some() && self.unsettled.is_some_and(|it| it.is_overdue(now))
    }

    /// Returns what has become due by now.
    pub fn poll(&mut self, now: Timestamp) -> Vec<Announcement> {
        if self.has_lost_signal(now) {
            *self = Self { signal: Signal::AnnouncedAsLost, ..Self::default() };
            return vec![Announcement::SignalLost];
        }
        if self.is_due(now) { self.settle(now) } else { Vec::new() }
    }

    fn has_lost_signal(&self, now: Timestamp) -> bool {
        matches!(self.signal, Signal::Missing { since } if now - since >= SIGNAL_TIMEOUT)
    }

    /// Returns whether time alone may bring something to do.
    pub fn is_busy(&self) -> bool {
        self.unsettled.is_some() || matches!(self.signal, Signal::Missing { .. })
    }

    pub fn view(&self) -> Option<&View> {
        self.scene.as_ref().map(|it| &it.view)
    }

    /// Returns the pages whose text may yet be said.
    pub fn pages(&self) -> impl Iterator<Item = &OcrPage> {
        self.view().into_iter().chain(&self.held).map(|it| &*it.page)
    }

    pub fn selection(&self) -> Option<&SelectedItem> {
        self.focus.as_ref().map(|it| &it.item)
    }

    /// Says again where the user is.
    pub fn repeat(&self) -> Vec<Announcement> {
        let line = self.view().zip(self.caret).and_then(|(view, caret)| output::line_at(view, caret));
        match (self.selection(), line) {
            _ if self.signal != Signal::Present => vec![Announcement::SignalLost],
            (Some(item), _) => {
                [Announcement::Selection(item.clone())].into_iter().chain(self.help.clone()).collect()
            }
            (None, Some(line)) => vec![Announcement::Line(line.text)],
            (None, None) => vec![Announcement::Unsure],
        }
    }

    fn follow_move(&mut self, picture: &Planes, shapes: &[Shape], now: Timestamp) -> Option<Announcement> {
        let Scene { view: before, focus: old } = self.scene.as_ref()?;
        let view = before.with_picture(picture.clone());
        let moved = selection::by_move(&before.picture, old.as_ref(), &view, shapes);
        let remaining = || old.clone().filter(|it| it.kind != ShapeKind::Caret && it.remains(before, &view));
        self.ring =
            moved.clone().or_else(remaining).filter(|it| it.kind == ShapeKind::Ring).map(|it| it.area);
        // A field's ring may fade in around the selected text that was announced.
        if let Some((ring, focus)) = self.ring.zip(self.focus.as_mut()).filter(|(ring, it)| it.is_at(*ring)) {
            (focus.kind, focus.area) = (ShapeKind::Ring, ring);
        }
        // The user may have gone back before the screen came to rest.
        let focus = moved
            .filter(|it| it.is_read_cleanly(&view))
            .or_else(|| remaining().filter(|_| shapes.is_empty()))?;
        if self.focus.as_ref().is_some_and(|it| it.is_drawn_by(focus.kind, focus.area)) {
            return None;
        }
        self.note_move(&focus, now);
        Some(Announcement::Selection(self.focus.insert(focus).item.clone()))
    }

    fn note_move(&mut self, focus: &Focus, now: Timestamp) {
        self.moved_at = now;
        self.help = None;
        self.caret.take_if(|it| !focus.is_at(*it));
        self.announced_caret = None;
    }

    /// Makes the held reading the scene, unless more may be coming.
    fn settle(&mut self, now: Timestamp) -> Vec<Announcement> {
        let Some((view, unsettled)) = self.held.take().zip(self.unsettled) else { return Vec::new() };
        let before = self.scene.clone().unwrap_or_else(Scene::empty);
        let Outcome { kind, mut focus, mut announcements } =
            Comparison::new(&before, &view, self.caret).outcome(self.focus.as_ref(), self.beneath.as_ref());
        let has_selection = announcements.iter().any(|it| matches!(it, Announcement::Selection(_)));
        let is_complete =
            kind == OutcomeKind::Action || kind == OutcomeKind::Closed && announcements.len() == 1;
        if !(is_complete || announcements.is_empty() || unsettled.is_overdue(now)) {
            self.held = Some(view);
            return Vec::new();
        }
        let is_announced = self.focus != before.focus
            && self.focus.as_ref().zip(focus.as_ref()).is_some_and(|(a, b)| a.is_at(b.area));
        if is_announced && matches!(kind, OutcomeKind::Action | OutcomeKind::Closed) {
            announcements.retain(|it| !matches!(it, Announcement::Selection(_)));
        } else if let Some(focus) = focus.as_ref().filter(|_| has_selection) {
            self.note_move(focus, now);
        }
        let is_help = focus.is_some()
            && !has_selection
            && unsettled.since - self.moved_at < HELP_TIME
            && kind != OutcomeKind::Action;
        match kind {
            _ if is_help => announcements.iter_mut().for_each(|it| {
                if let Announcement::Output(lines) = it {
                    *it = Announcement::Help(std::mem::take(lines))
                }
            }),
            OutcomeKind::Opened if before.focus.is_some() => drop(self.beneath.get_or_insert(before.clone())),
            OutcomeKind::Closed | OutcomeKind::NewScreen => self.beneath = None,
            OutcomeKind::Update(area) if self.is_repeated_update(area, now) => announcements.clear(),
            _ => {}
        }
        self.follow_caret(&before, &view, &mut focus, &mut announcements);
        self.help =
            announcements.iter().find(|it| matches!(it, Announcement::Help(_))).cloned().or(self.help.take());
        self.focus.clone_from(&focus);
        self.scene = Some(Scene { view, focus });
        self.unsettled = unsettled.unread_since.map(|since| Unsettled { since, ..unsettled });
        announcements
    }

    fn is_repeated_update(&mut self, area: Rect, now: Timestamp) -> bool {
        self.updates.retain(|(_, at)| now - *at < UPDATE_INTERVAL);
        let is_repeated = self.updates.iter().any(|(it, _)| it.intersects(area));
        self.updates.extend((!is_repeated).then_some((area, now)));
        is_repeated
    }
}

impl Unsettled {
    fn is_overdue(self, now: Timestamp) -> bool {
        now - self.changed_at >= LONG_REST_TIME && self.unread_since.is_none()
            || now - self.since >= MAX_OUTPUT_DELAY
    }
}
