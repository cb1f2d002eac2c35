//! Sends any input at any time. Most arrive in the wrong state, as late ones would.

use std::collections::{HashMap, HashSet};

use proptest::prelude::*;
use protocol::RequestId;

use super::*;
use crate::foreground::ocr_answer::OcrAnswer;
use crate::foreground::turn::ModelFailure;

/// Checks invariants from the inputs and effects alone.
#[derive(Default)]
struct Observer {
    endings: HashMap<RequestId, u32>,
    running: Option<RequestId>,
    is_connected: bool,
    /// The step that the provider may still be working on.
    response: Option<StepId>,
    awaits_acknowledgement: bool,
    is_working: bool,
}

impl Observer {
    fn before(&mut self, input: &Input, work: Option<StepId>) {
        match input {
            Input::Asked(request) => _ = self.endings.insert(request.id.clone(), 0),
            Input::WorkDone(step_id, _) if Some(*step_id) == work => self.is_working = false,
            Input::Provider(ProviderEvent::Cancelled) if self.awaits_acknowledgement => {
                self.response = None;
                self.awaits_acknowledgement = false;
            }
            Input::Provider(ProviderEvent::Step(
                step_id,
                StepOutput::Replied(_) | StepOutput::Failed(_) | StepOutput::NoTools,
            )) => {
                self.response.take_if(|response| response == step_id);
            }
            _ => {}
        }
    }

    fn after(&mut self, effect: &Effect) {
        match effect {
            Effect::Connect(_) => assert!(!std::mem::replace(&mut self.is_connected, true)),
            Effect::Disconnect => {
                self.is_connected = false;
                self.response = None;
                self.awaits_acknowledgement = false;
            }
            Effect::Send(ProviderCommand::Cancel) => self.awaits_acknowledgement = true,
            Effect::Send(ProviderCommand::Step(step)) => {
                assert!(self.is_connected && !self.awaits_acknowledgement);
                assert_eq!(self.response.replace(step.step_id), None, "two responses are active");
                assert_eq!(self.running.as_ref(), Some(&step.request));
                assert_paired(&step.transcript);
            }
            Effect::Work(_) => assert!(!std::mem::replace(&mut self.is_working, true)),
            Effect::StopWork => self.is_working = false,
            Effect::Register(request) => _ = self.endings.insert(request.id.clone(), 0),
            Effect::Start { id } => {
                assert_eq!(self.running.replace(id.clone()), None, "two turns are running");
                assert!(self.endings[id] == 0 && !self.awaits_acknowledgement && !self.is_working);
            }
            Effect::Finish(FinishedRequest { id, outcome, remembered, .. }) => {
                *self.endings.get_mut(id).unwrap() += 1;
                self.running.take_if(|running| running == id);
                assert!(outcome.state.has_ended());
                remembered.iter().for_each(|transcript| assert_paired(transcript));
            }
            _ => {}
        }
    }
}

fn assert_paired(transcript: &[Message]) {
    let mut unanswered = HashSet::new();
    for message in transcript {
        match message {
            Message::Tool { call_id, .. } => assert!(unanswered.remove(call_id)),
            _ => assert!(unanswered.is_empty()),
        }
        if let Message::Assistant { calls, .. } = message {
            unanswered.extend(calls.iter().map(|call| &call.id));
        }
    }
    assert!(unanswered.is_empty());
}

/// `which` picks among earlier requests and steps, and is most often the latest.
fn inputs(bench: &Bench, choice: u8, which: usize, number: usize) -> Vec<Input> {
    let pick = |ids: Vec<StepId>| ids.iter().rev().nth(which.saturating_sub(6)).copied().unwrap_or_default();
    let step = pick(bench.steps().iter().map(|(step_id, _)| *step_id).collect());
    let work = pick(bench.jobs().iter().map(|job| job.step_id).collect());
    let (new, old) = (number.to_string(), number.saturating_sub(which).to_string());
    let report = Input::Provider;
    let output = |output| Input::Provider(ProviderEvent::Step(step, output));
    let ask = |message: &str, origin| {
        Input::Asked(TurnRequest {
            standpoint: Default::default(),
            provenance: Provenance::TRUSTED,
            id: new.as_str().into(),
            message: message.into(),
            delivery: DeliveryMode::Progressive,
            origin,
        })
    };
    let reply = |text: &str, calls: usize| {
        let call =
            |index| ToolCall { id: format!("{number}.{index}"), name: ACT.into(), arguments: "{}".into() };
        let reply = Reply { text: text.into(), calls: (0..calls).map(call).collect() };
        vec![output(StepOutput::Text(text.into())), output(StepOutput::Replied(reply))]
    };
    let returned = |staging| {
        Input::WorkDone(
            work,
            turn::Input::ToolReturned(Ok((
                ToolOutput::new(serde_json::json!({}), Provenance::TRUSTED),
                staging,
            ))),
        )
    };
    let failure = ErrorInfo::new("provider_failed", "no");
    vec![match choice {
        0..=1 => ask("what was that?", TurnOrigin::Typed),
        2..=3 => ask("hello", if which < 3 { TurnOrigin::AskOnly } else { TurnOrigin::TypedAloud }),
        4..=5 => Input::Cancel { id: old.into() },
        6 => Input::Steer { id: bench.stepping_for().into(), message: "no".into() },
        7..=8 => Input::Pressed(WakeAction::Listen),
        9 => Input::Pressed(WakeAction::ReadOut(new.into())),
        10 => [Input::Dismissed, Input::Announce("Paused.".into()), Input::EndRequested][which % 3].clone(),
        11 => [Input::PlaybackFailed, Input::MicrophoneFailed(failure)][which % 2].clone(),
        12..=13 => Input::PlaybackEnded,
        14..=18 => report(ProviderEvent::Ready),
        19..=21 => report(ProviderEvent::Cancelled),
        22 => report(ProviderEvent::Closed(failure)),
        23 => report(ProviderEvent::SpeechStarted),
        24 => report(ProviderEvent::NoSpeech),
        25..=26 => report(ProviderEvent::Utterance { id: new.into(), text: "what was that?".into() }),
        27 => report(ProviderEvent::Interrupted),
        28 => report(ProviderEvent::CallsWithdrawn(vec![format!("{old}.0"), format!("{old}.1")])),
        29 => output(StepOutput::Failed(ModelFailure::Failed(failure))),
        30 => [output(StepOutput::Text("Half".into())), output(StepOutput::Audio(vec![1; 99]))][which % 2]
            .clone(),
        31..=33 => return reply("It failed. It closed.", 0),
        34..=36 => return reply("", 1 + which % 2),
        37..=38 => returned(Staging::MoreFollows),
        39 => returned(Staging::Last),
        40 => Input::WorkDone(work, turn::Input::ScreenRead(OcrAnswer::default(), Ok(()))),
        _ => Input::PlaybackPosition(SpeechPosition { segment: which % 3, heard: IDLE / 2, length: IDLE }),
    }]
}

proptest! {
    #![proptest_config(crate::tests::seeded(1500))]

    #[test]
    fn every_request_ends_exactly_once_and_no_two_responses_are_active(
        script in prop::collection::vec((0..42u8, 0..8usize, 0..24u32), 0..120),
        tts_source in prop::sample::select(vec![TtsSource::Local, TtsSource::Provider]),
        is_stopped: bool,
    ) {
        let mut bench = Bench::new(tts_source);
        let mut observer = Observer::default();
        let mut seen = 0;
        let mut observe = |bench: &Bench, observer: &mut Observer| {
            bench.effects[std::mem::replace(&mut seen, bench.effects.len())..].iter().for_each(|it| observer.after(it));
        };
        for (number, (choice, which, delay)) in script.into_iter().enumerate() {
            observe(bench.wait(Duration::from_millis(u64::from(delay).pow(3) / 4)), &mut observer);
            for input in inputs(&bench, choice, which, number) {
                observer.before(&input, bench.jobs().last().map(|job| job.step_id));
                observe(bench.send(input), &mut observer);
            }
        }
        if is_stopped {
            bench.send(Input::Stop);
        } else {
            // With no help but from the speaker, time alone must end everything.
            for _ in 0..observer.endings.len() + 2 {
                bench.wait(3 * TIMEOUT).send(Input::PlaybackEnded);
            }
        }
        observe(&bench, &mut observer);
        prop_assert!(observer.endings.values().all(|&endings| endings == 1), "{:?}", observer.endings);
        prop_assert_eq!(bench.conversation.voice_state(), VoiceState::Standby);
    }
}
