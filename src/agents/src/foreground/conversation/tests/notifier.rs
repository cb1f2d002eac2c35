use super::*;
use crate::foreground::turn::ModelFailure;
use crate::tasks::UpdatesPending;

const WINDOW: Duration = Duration::from_millis(500);

impl Bench {
    fn news(&mut self, batch: u64) -> &mut Self {
        self.send(Input::UpdatesPending(Some(UpdatesPending { due: self.now + WINDOW, batch })))
    }

    fn resolve(&mut self, mode: OutputMode) -> &mut Self {
        assert!(matches!(self.effects.last(), Some(Effect::ResolveUpdates)));
        let (message, fallback) = ("An error was on the screen".into(), "Task 1 is done.".into());
        self.send(Input::UpdatesResolved(Some(UpdateMessage {
            id: "news".into(),
            message,
            fallback,
            is_verbatim: false,
            mode,
        })))
    }

    /// In the middle of telling a result, having woken for it.
    fn telling() -> Self {
        let mut bench = Self::new(TtsSource::Local);
        bench.news(1).wait(WINDOW).report(ProviderEvent::Ready).resolve(OutputMode::Duplex);
        bench
    }

    /// Claims, deliveries and releases.
    fn tally(&self) -> [usize; 3] {
        [
            self.count(|effect| matches!(effect, Effect::ClaimUpdates)),
            self.count(|effect| matches!(effect, Effect::UpdatesDelivered)),
            self.count(|effect| matches!(effect, Effect::ReleaseUpdates)),
        ]
    }
}

#[test]
fn news_waits_for_its_window_the_answer_its_sound_and_the_user() {
    let mut bench = Bench::spoken_to(TtsSource::Local);
    bench
        .news(1)
        .wait(2 * WINDOW)
        .reply("Yes.", &[])
        .report(ProviderEvent::SpeechStarted)
        .news(2)
        .report(ProviderEvent::NoSpeech);
    assert_eq!(bench.wait(WINDOW / 2).tally(), [0, 0, 0]);
    assert_eq!(bench.wait(WINDOW / 2).resolve(OutputMode::Duplex).stepping_for(), "news");
}

#[test]
fn spoken_news_is_delivered_once_it_has_drained_or_the_user_has_cut_in() {
    let mut drained = Bench::telling();
    assert_eq!(drained.reply("It is done.", &[]).tally(), [1, 0, 0]);
    assert_eq!(drained.send(Input::PlaybackEnded).tally(), [1, 1, 0]);
    assert!(drained.conversation.is_listening());

    let mut cut = Bench::telling();
    assert_eq!(
        cut.output(StepOutput::Text("It is. And".into()))
            .has_heard(0, 300)
            .report(ProviderEvent::SpeechStarted)
            .tally(),
        [1, 1, 0]
    );
    assert_eq!(Bench::telling().reply("It is done.", &[]).send(Input::PlaybackFailed).tally(), [1, 0, 1]);
    let mut unheard = Bench::telling();
    assert_eq!(unheard.reply("It is done.", &[]).send(Input::Pressed(WakeAction::Listen)).tally(), [1, 0, 1]);
}

#[test]
fn news_that_was_cut_short_waits_for_the_user_and_does_not_wake_the_box_again() {
    let mut bench = Bench::telling();
    bench.reply("It is done.", &[]).has_heard(0, 300).send(Input::Dismissed).news(1).wait(TIMEOUT);
    assert_eq!(bench.tally(), [1, 0, 1]);
    assert_eq!(bench.send(Input::Pressed(WakeAction::Listen)).tally(), [2, 0, 1]);
}

#[test]
fn a_request_for_the_user_wakes_nobody() {
    let mut bench = Bench::asked(TurnOrigin::Typed);
    assert_eq!(bench.reply("Yes.", &[]).news(0).wait(TIMEOUT).tally(), [0, 0, 0]);
    assert_eq!(bench.ask("again", TurnOrigin::Typed).reply("Yes.", &[]).tally(), [1, 0, 0]);
}

#[test]
fn without_a_model_the_box_tells_it_in_its_own_words() {
    let mut failed = Bench::telling();
    failed.output(StepOutput::Failed(ModelFailure::Absent));
    let mut offline = Bench::new(TtsSource::Provider);
    offline.news(1).wait(WINDOW).drop_session().resolve(OutputMode::Duplex);
    for mut bench in [failed, offline] {
        assert_eq!(bench.said(), ["Task 1 is done."]);
        assert_eq!(bench.send(Input::PlaybackEnded).tally(), [1, 1, 0]);
    }

    let mut written = Bench::new(TtsSource::Local);
    written
        .news(1)
        .wait(WINDOW)
        .report(ProviderEvent::Ready)
        .resolve(OutputMode::Text)
        .reply("It is done.", &[]);
    assert!(
        written.tally() == [1, 1, 0] && written.said().is_empty() && !written.conversation.is_listening()
    );
}
