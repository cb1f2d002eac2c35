//! Decides which lines of a transcript the deny list in force keeps from an audience.

use base::evidence::Audience;
use capture::deny_list::DenyList;
use capture::stream::{Line, Transcript};
use capture::{PinnedFrames, Verdict};

pub struct Withholding<'a> {
    /// This is `None` if the audience may see everything.
    list: Option<&'a DenyList>,
    /// The lines with a phrase that was denied only after they had been read.
    denied_since: Vec<(&'a Line, &'a str)>,
}

impl<'a> Withholding<'a> {
    /// `was_judged` says whether `list` has passed the page of a line.
    pub fn new(
        transcript: &'a Transcript,
        list: &'a DenyList,
        audience: Audience,
        was_judged: impl Fn(&Line) -> bool,
    ) -> Self {
        let list = list.hides_from(audience).then_some(list);
        let unjudged = transcript.lines().map(AsRef::as_ref).filter(|line| !was_judged(line));
        let denied_since = unjudged.filter_map(|line: &Line| Some((line, list?.phrase_in(&line.text)?)));
        Self { list, denied_since: denied_since.collect() }
    }

    /// Returns the phrase for which `line` is withheld. A phrase hides what was shown together with it.
    pub fn phrase_for<'b>(&'b self, line: &'b Line) -> Option<&'b str> {
        let list = self.list?;
        let is_listed = |phrase: &&str| list.phrases().any(|it| it == *phrase);
        let is_beside = |other: &Line| {
            line.ended.is_none_or(|ended| other.began < ended)
                && other.ended.is_none_or(|ended| line.began < ended)
        };
        let later =
            || self.denied_since.iter().find(|(other, _)| is_beside(other)).map(|(_, phrase)| *phrase);
        line.denied_phrase.as_deref().filter(is_listed).or_else(later)
    }
}

/// Returns whether `list` has judged the page on which `line` was read, as far as `pinned` tells.
pub fn was_judged(line: &Line, pinned: &PinnedFrames, list: &DenyList) -> bool {
    let verdict = pinned.first_frame_from(line.read_at).verdict.get(list);
    line.denied_phrase.is_some()
        || line.read_at >= pinned.span().start && matches!(verdict, Verdict::Allowed | Verdict::Card)
}
