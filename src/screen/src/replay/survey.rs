//! Finds the moments of one screen's frames, and the frame that shows each. Nothing is decoded.

use std::ops::Range;

use base::clock::Timestamp;
use capture::change::{self, TILE_SIDE};
use capture::stream::Transcript;
use capture::{MAX_FRAME_GAP, PinnedFrames};
use protocol::Rect;

use super::accompaniment::Change;
use super::moments::{self, Bearing, Excerpt, MomentKind, Question, RankedMoment, Window};

/// This is how much of a whole screen's text is quoted.
const MAX_SCREEN_BYTES: usize = 2400;
/// Beside moments with text, there are at most this many without, and this many more that were not read.
const MAX_TEXTLESS: usize = 2;
const MAX_UNREAD: usize = 4;
const MAX_PICTURES: usize = 16;
/// The change index gives video and scrolling less than this, and a plain box that comes and goes more.
const MIN_PICTURE_SCORE: f32 = 0.02;
/// On a screen where text comes and goes, a smaller change is a pointer, a spinner or a hover effect.
const MIN_PICTURE_PIXELS: u64 = 2 * (TILE_SIDE * TILE_SIDE) as u64;
/// A frame that is cheap to decode is looked for this far, which is more than a GOP.
const MAX_FRAME_SEARCH: usize = 32;
/// An encoder sharpens a new picture over a few frames.
const SETTLING_FRAMES: u32 = 2;

/// How much a caller wants.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub moments: usize,
    pub bytes_per_moment: usize,
    /// Changes without text are wanted too. Finding them takes longer than all the rest.
    pub has_pictures: bool,
}

/// Something that came or went, or else all that one frame shows.
#[derive(Debug, Clone)]
pub struct Found {
    /// This is `None` for a change of which no text was read.
    pub kind: Option<MomentKind>,
    pub frames: Range<u32>,
    /// The frame to show it by.
    pub clearest: u32,
    pub excerpt: Excerpt,
    /// It has sharp detail, so a crop is worth making.
    pub needs_crop: bool,
    pub is_salient: bool,
    pub bearing: Bearing,
    pub times: u32,
    pub score: f32,
    pub denied_phrase: Option<String>,
}

/// One screen's frames, with their text.
pub struct Survey<'a> {
    pub pinned: &'a PinnedFrames,
    pub transcript: &'a Transcript,
    /// The signal has been lost since the last frame.
    pub has_lost_signal: bool,
}

impl Survey<'_> {
    /// Returns the moments, best first, and what the last frame shows, or the one that is asked for.
    pub fn run(&self, question: &Question, limits: Limits) -> (Vec<Found>, Found) {
        let pinned = self.pinned;
        let window = self.window();
        let frame = question.time.map_or(pinned.last_number(), |it| pinned.frame_at(it.ago));
        let at = self.time(frame);
        let asked = question.time.map(|it| at.earlier_by(it.slack)..at + it.slack);
        let lines = Vec::from_iter(self.transcript.lines().cloned());
        let mut ranked = moments::rank(moments::find(&lines, &window, at), question, asked.as_ref(), &window);

        let whole = pinned.frame(frame).meta.mode.size.to_rect();
        let shown = ranked.extract_if(.., |it| it.moment.kind == MomentKind::Screen).next();
        let blank = || self.picture(frame..frame + 1, frame, whole);
        let mut screen = shown.map_or_else(blank, |it| self.text(&it, &window, MAX_SCREEN_BYTES));
        (screen.kind, screen.frames, screen.clearest) = (Some(MomentKind::Screen), frame..frame + 1, frame);
        screen.excerpt.region = whole;

        let pictures = limits.has_pictures.then(|| self.pictures(ranked.is_empty(), asked.as_ref()));
        let pictures = pictures.unwrap_or_default();
        let best = ranked.iter().take(limits.moments.saturating_sub(pictures.len()));
        let texts = best.map(|it| self.text(it, &window, limits.bytes_per_moment));
        (texts.chain(pictures).take(limits.moments).collect(), screen)
    }

    /// Returns the frames whose text is not all known.
    pub fn unread(&self) -> impl Iterator<Item = Range<u32>> {
        self.transcript.unread().iter().map(|span| self.frames(span)).filter(|frames| !frames.is_empty())
    }

    fn time(&self, frame: u32) -> Timestamp {
        let is_past_end = frame > self.pinned.last_number();
        if is_past_end { self.pinned.span().end } else { self.pinned.frame(frame).meta.at }
    }

    fn frames(&self, span: &Range<Timestamp>) -> Range<u32> {
        self.pinned.frames_before(span.start)..self.pinned.frames_before(span.end)
    }

    fn window(&self) -> Window {
        let meta = |number| &self.pinned.frame(number).meta;
        let span = self.pinned.span();
        let mut window =
            Window { widths: vec![(span.start, meta(0).mode.size.width)], span, breaks: Vec::new() };
        for (before, after) in (1..=self.pinned.last_number()).map(|number| (meta(number - 1), meta(number)))
        {
            if before.mode.size != after.mode.size || after.at - before.at > MAX_FRAME_GAP {
                window.breaks.push(before.at..after.at);
                window.widths.push((after.at, after.mode.size.width));
            }
        }
        let last = self.time(self.pinned.last_number());
        window.breaks.extend(self.has_lost_signal.then_some(last..window.span.end));
        window
    }

    fn text(&self, ranked: &RankedMoment, window: &Window, max_bytes: usize) -> Found {
        let mut excerpt = Excerpt::new(ranked, window, max_bytes);
        let last = self.pinned.last_number();
        let frames = self.frames(&ranked.span());
        let start = frames.start.min(last);
        let shown = self.pinned.frames_before(excerpt.shown_at).min(last);
        excerpt.region = excerpt.region.intersection(self.pinned.frame(shown).meta.mode.size.to_rect());
        Found {
            kind: Some(ranked.moment.kind),
            needs_crop: true,
            is_salient: ranked.moment.is_salient(),
            bearing: ranked.bearing,
            times: ranked.times,
            score: ranked.score,
            denied_phrase: ranked.moment.denied_phrase().map(Into::into),
            excerpt: excerpt.clone(),
            ..self.picture(start..frames.end.max(start + 1), shown, excerpt.region)
        }
    }

    fn picture(&self, frames: Range<u32>, shown: u32, region: Rect) -> Found {
        Found {
            kind: None,
            clearest: self.cheapest_like(shown, &frames, region),
            frames,
            excerpt: Excerpt { region, ..Excerpt::default() },
            needs_crop: false,
            is_salient: false,
            bearing: Bearing::default(),
            times: 1,
            score: 0.0,
            denied_phrase: None,
        }
    }

    /// Returns the changes that no line accounts for, by the change index.
    fn pictures(&self, is_alone: bool, asked: Option<&Range<Timestamp>>) -> Vec<Found> {
        let unread = Vec::from_iter(self.unread());
        let asked = asked.map(|span| self.frames(span));
        let is_wanted = |it: &change::Moment| {
            it.score >= MIN_PICTURE_SCORE
                && asked
                    .as_ref()
                    .is_none_or(|asked| asked.start < it.frames.end && it.frames.start < asked.end)
                && !self.accompanies_text(it)
        };
        let (mut textless_left, mut unread_left) = (MAX_TEXTLESS, MAX_UNREAD);
        let mut changes = change::select_moments_where(&self.pinned.mode_spans(), MAX_PICTURES, is_wanted);
        changes.retain(|it| {
            let is_unread = it.has_text && unread.iter().any(|frames| frames.contains(&it.clearest));
            let left = if is_unread { &mut unread_left } else { &mut textless_left };
            let is_large = is_unread || it.region.size().area() >= MIN_PICTURE_PIXELS;
            is_alone || is_large && left.checked_sub(1).map(|fewer| *left = fewer).is_some()
        });
        let found = changes
            .into_iter()
            .map(|it| Found { needs_crop: it.has_text, ..self.picture(it.frames, it.clearest, it.region) });
        found.collect()
    }

    fn accompanies_text(&self, moment: &change::Moment) -> bool {
        let span = self.time(moment.frames.start)..self.time(moment.frames.end);
        let lines = self.transcript.lines().map(AsRef::as_ref);
        Change { span, region: moment.region }.accompanies(lines, self.pinned.span().end)
    }

    /// Returns the frame that is cheapest to decode, among those in which `region` looks as it does in `shown`.
    fn cheapest_like(&self, shown: u32, within: &Range<u32>, region: Rect) -> u32 {
        let side = TILE_SIDE as u32;
        let is_unchanged = |number: &u32| {
            let meta = &self.pinned.frame(*number).meta;
            let columns = meta.mode.size.width.div_ceil(side);
            let mut tiles = meta.changes.iter().map(|change| u32::from(change.tile));
            !tiles.any(|tile| {
                region.intersects(Rect {
                    x: tile % columns * side,
                    y: tile / columns * side,
                    width: side,
                    height: side,
                })
            })
        };
        let earlier = (within.start + 1..=shown).rev().take(MAX_FRAME_SEARCH).take_while(is_unchanged);
        let later = (shown + 1..within.end).take(MAX_FRAME_SEARCH).take_while(is_unchanged);
        let (first, last) = (shown - earlier.count() as u32, shown + later.count() as u32);
        let is_free =
            |number: &u32| *number == self.pinned.last_number() || self.pinned.frame(*number).packet.keyframe;
        (first..=last).rfind(is_free).unwrap_or(last.min(first + SETTLING_FRAMES))
    }
}
