use super::*;
use crate::foreground::turn::ModelFailure;
use crate::tasks::UpdatesPending;

const DEBOUNCE: Duration = Duration::from_millis(500);

impl Bench {
    fn updates(&mut self, batch: u64) -> &mut Self {
        self.send(Input::UpdatesPending(Some(UpdatesPending { due: self.now + DEBOUNCE, batch })))
    }

    fn resolve(&mut self, mode: OutputMode) -> &mut Self {
        assert!(matches!(self.effects.last(), Some(Effect::ResolveUpdates)));
        self.send(Input::UpdatesResolved(Some(UpdateMessage {
            id: "news".into(),
            message: "An error was on the screen".into(),
            fallback: "Task 1 is done.".into(),
            provenance: base::evidence::Provenance::UNTRUSTED,
            is_verbatim: false,
            mode,
        })))
    }

    /// Returns a bench that has woken for a result, and is delivering it.
    fn delivering() -> Self {
        let mut bench = Self::new(TtsSource::Local);
        bench.updates(1).wait(DEBOUNCE).report(ProviderEvent::Ready).resolve(OutputMode::Duplex);
        bench
    }

    /// Counts the claims, deliveries and releases.
    fn counts(&self) -> [usize; 3] {
        [
            self.count(|effect| matches!(effect, Effect::ClaimUpdates)),
            self.count(|effect| matches!(effect, Effect::UpdatesDelivered)),
            self.count(|effect| matches!(effect, Effect::ReleaseUpdates)),
        ]
    }
}

#[test]
fn an_update_waits_for_its_debounce_the_answer_its_playback_and_the_user() {
    let mut bench = Bench::spoken_to(TtsSource::Local);
    bench.updates(1).wait(2 * DEBOUNCE).reply("Yes.", &[]);
    bench.report(ProviderEvent::SpeechStarted).updates(2).report(ProviderEvent::NoSpeech);
    assert_eq!(bench.wait(DEBOUNCE / 2).counts(), [0, 0, 0]);
    assert_eq!(bench.wait(DEBOUNCE / 2).resolve(OutputMode::Duplex).stepping_for(), "news");
}

#[test]
fn a_spoken_update_is_delivered_once_it_has_drained_or_on_barge_in() {
    let mut drained = Bench::delivering();
    assert_eq!(drained.reply("It is done.", &[]).counts(), [1, 0, 0]);
    assert_eq!(drained.send(Input::PlaybackEnded).counts(), [1, 1, 0]);
    assert!(drained.conversation.is_listening());

    let mut barged_in = Bench::delivering();
    barged_in.output(StepOutput::Text("It is. And".into())).has_heard(0, 300);
    assert_eq!(barged_in.report(ProviderEvent::SpeechStarted).counts(), [1, 1, 0]);
    assert_eq!(Bench::delivering().reply("It is done.", &[]).send(Input::PlaybackFailed).counts(), [1, 0, 1]);
    let mut unheard = Bench::delivering();
    assert_eq!(
        unheard.reply("It is done.", &[]).send(Input::Pressed(WakeAction::Listen)).counts(),
        [1, 0, 1]
    );
}

#[test]
fn an_interrupted_update_waits_for_the_user_and_does_not_wake_the_box_again() {
    let mut bench = Bench::delivering();
    bench.reply("It is done.", &[]).has_heard(0, 300).send(Input::Dismissed).updates(1).wait(TIMEOUT);
    assert_eq!(bench.counts(), [1, 0, 1]);
    assert_eq!(bench.send(Input::Pressed(WakeAction::Listen)).counts(), [2, 0, 1]);
}

#[test]
fn a_request_for_the_user_wakes_nobody() {
    let mut bench = Bench::asked(TurnOrigin::Typed);
    assert_eq!(bench.reply("Yes.", &[]).updates(0).wait(TIMEOUT).counts(), [0, 0, 0]);
    assert_eq!(bench.ask("again", TurnOrigin::Typed).reply("Yes.", &[]).counts(), [1, 0, 0]);
}

#[test]
fn without_a_model_the_fallback_text_is_delivered() {
    let mut failed = Bench::delivering();
    failed.output(StepOutput::Failed(ModelFailure::Absent));
    let mut offline = Bench::new(TtsSource::Provider);
    offline.updates(1).wait(DEBOUNCE).drop_session().resolve(OutputMode::Duplex);
    for mut bench in [failed, offline] {
        assert_eq!(bench.said(), ["Task 1 is done."]);
        assert_eq!(bench.send(Input::PlaybackEnded).counts(), [1, 1, 0]);
    }

    let mut written = Bench::new(TtsSource::Local);
    written.updates(1).wait(DEBOUNCE).report(ProviderEvent::Ready);
    written.resolve(OutputMode::Text).reply("It is done.", &[]);
    assert!(
        written.counts() == [1, 1, 0] && written.said().is_empty() && !written.conversation.is_listening()
    );
}
