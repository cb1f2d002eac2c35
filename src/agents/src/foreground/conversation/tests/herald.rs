use super::*;
use crate::foreground::turn::ModelFailure;
use crate::tasks::News;

const WINDOW: Duration = Duration::from_millis(500);

impl Bench {
    fn news(&mut self, batch: u64) -> &mut Self {
        self.send(Input::News(Some(News { due: self.now + WINDOW, batch })))
    }

    fn resolve(&mut self, audience: Audience) -> &mut Self {
        assert!(matches!(self.effects.last(), Some(Effect::ResolveNews)));
        let (message, plain) = ("An error was on the screen".into(), "Task 1 is done.".into());
        self.send(Input::Notice(Some(Notice {
            id: "news".into(),
            message,
            plain,
            is_verbatim: false,
            audience,
        })))
    }

    /// In the middle of telling a result, having woken for it.
    fn telling() -> Self {
        let mut bench = Self::new(Voicing::Box);
        bench.news(1).wait(WINDOW).report(Report::Ready).resolve(Audience::Speakers);
        bench
    }

    /// Claims, deliveries and releases.
    fn tally(&self) -> [usize; 3] {
        [
            self.count(|effect| matches!(effect, Effect::ClaimNews)),
            self.count(|effect| matches!(effect, Effect::NewsDelivered)),
            self.count(|effect| matches!(effect, Effect::ReleaseNews)),
        ]
    }
}

#[test]
fn news_waits_for_its_window_the_answer_its_sound_and_the_user() {
    let mut bench = Bench::spoken_to(Voicing::Box);
    bench
        .news(1)
        .wait(2 * WINDOW)
        .reply("Yes.", &[])
        .report(Report::SpeechBegan)
        .news(2)
        .report(Report::NoWords);
    assert_eq!(bench.wait(WINDOW / 2).tally(), [0, 0, 0]);
    assert_eq!(bench.wait(WINDOW / 2).resolve(Audience::Speakers).stepping_for(), "news");
}

#[test]
fn spoken_news_is_delivered_once_it_has_drained_or_the_user_has_cut_in() {
    let mut drained = Bench::telling();
    assert_eq!(drained.reply("It is done.", &[]).tally(), [1, 0, 0]);
    assert_eq!(drained.send(Input::SpeechEnded).tally(), [1, 1, 0]);
    assert!(drained.conversation.is_listening());

    let mut cut = Bench::telling();
    assert_eq!(
        cut.output(Output::Text("It is. And".into())).has_heard(0, 300).report(Report::SpeechBegan).tally(),
        [1, 1, 0]
    );
    assert_eq!(Bench::telling().reply("It is done.", &[]).send(Input::SpeechFailed).tally(), [1, 0, 1]);
    let mut unheard = Bench::telling();
    assert_eq!(unheard.reply("It is done.", &[]).send(Input::Pressed(Wake::Listen)).tally(), [1, 0, 1]);
}

#[test]
fn news_that_was_cut_short_waits_for_the_user_and_does_not_wake_the_box_again() {
    let mut bench = Bench::telling();
    bench.reply("It is done.", &[]).has_heard(0, 300).send(Input::Dismissed).news(1).wait(TIMEOUT);
    assert_eq!(bench.tally(), [1, 0, 1]);
    assert_eq!(bench.send(Input::Pressed(Wake::Listen)).tally(), [2, 0, 1]);
}

#[test]
fn a_request_for_the_user_wakes_nobody() {
    let mut bench = Bench::asked(Origin::Typed);
    assert_eq!(bench.reply("Yes.", &[]).news(0).wait(TIMEOUT).tally(), [0, 0, 0]);
    assert_eq!(bench.ask("again", Origin::Typed).reply("Yes.", &[]).tally(), [1, 0, 0]);
}

#[test]
fn without_a_model_the_box_tells_it_in_its_own_words() {
    let mut failed = Bench::telling();
    failed.output(Output::Failed(ModelFailure::Absent));
    let mut offline = Bench::new(Voicing::Provider);
    offline.news(1).wait(WINDOW).drop_session().resolve(Audience::Speakers);
    for mut bench in [failed, offline] {
        assert_eq!(bench.said(), ["Task 1 is done."]);
        assert_eq!(bench.send(Input::SpeechEnded).tally(), [1, 1, 0]);
    }

    let mut written = Bench::new(Voicing::Box);
    written.news(1).wait(WINDOW).report(Report::Ready).resolve(Audience::Readers).reply("It is done.", &[]);
    assert!(
        written.tally() == [1, 1, 0] && written.said().is_empty() && !written.conversation.is_listening()
    );
}
