use std::collections::HashSet;
use std::time::Duration;

use base::evidence::{MAX_SEQUENCE_LIFETIME, ToolOutput};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::foreground::ocr_answer::OcrAnswer;
use crate::tools::ToolError;

/// A turn on virtual time, with a record of its effects.
const NOTHING_FOUND: &str = "I found nothing about that in the screen's recording.";
const SEARCH_INCOMPLETE: &str = "I could not finish looking through the screen's recording.";

struct Bench {
    turn: Turn,
    now: Timestamp,
    effects: Vec<Effect>,
}

impl Bench {
    fn new(question: &str) -> Self {
        let (turn, effects) = Turn::begin(question.into(), Messages::default());
        Self { turn, now: Timestamp::default(), effects }
    }

    /// Runs a turn up to the model's step after the first stage of a progressive replay.
    fn at_first_stage() -> Self {
        let mut bench = Self::new("what was that?");
        bench.reply("", &[(tools::REPLAY, r#"{"seconds": 30}"#)]).stage(Staging::MoreFollows);
        bench
    }

    fn send(&mut self, input: Input) -> &mut Self {
        self.effects.extend(self.turn.handle(input, self.now));
        self
    }

    fn reply(&mut self, text: &str, calls: &[(&str, &str)]) -> &mut Self {
        let call = |&(name, arguments): &(&str, &str)| ToolCall {
            id: new_call_id(),
            name: name.into(),
            arguments: arguments.into(),
        };
        self.send(Input::Text(text.into()))
            .send(Input::Replied(Reply { text: text.into(), calls: calls.iter().map(call).collect() }))
    }

    fn stage(&mut self, staging: Staging) -> &mut Self {
        self.send(Input::ToolReturned(Ok((ToolOutput::new(json!({}), Provenance::TRUSTED), staging))))
    }

    fn fail(&mut self) -> &mut Self {
        self.send(Input::ModelFailed(ModelFailure::Failed(ErrorInfo::new("model_unreachable", "it is off"))))
    }

    fn work(&self) -> Option<&TurnJob> {
        if let Some(Effect::Start(work)) = self.effects.last() { Some(work) } else { None }
    }

    fn outcome(&self) -> (ChatState, &str) {
        let Some(Effect::Finish(outcome)) = self.effects.last() else {
            panic!("not finished: {:?}", self.effects.last())
        };
        (outcome.state, outcome.error.as_ref().map_or(&outcome.response, |error| &error.code))
    }
}

#[test]
fn a_sequence_advances_until_its_lifetime_ends() {
    let mut bench = Bench::at_first_stage();
    bench.now = bench.now + MAX_SEQUENCE_LIFETIME.saturating_sub(Duration::from_millis(1));
    assert_eq!(bench.reply("A form is open.", &[]).work(), Some(&TurnJob::NextStage));
    bench.now = bench.now + Duration::from_millis(1);
    bench.stage(Staging::MoreFollows).reply("SKIP", &[]);
    assert_eq!(bench.outcome(), (ChatState::Completed, "A form is open."));
}

#[test]
fn nothing_found_is_said_only_when_everything_was_looked_at() {
    let mut thorough = Bench::at_first_stage();
    thorough.reply("SKIP", &[]).stage(Staging::Last).reply("SKIP", &[]);
    assert_eq!(thorough.outcome(), (ChatState::Completed, NOTHING_FOUND));

    let mut late = Bench::at_first_stage();
    late.now = late.now + MAX_SEQUENCE_LIFETIME;
    assert_eq!(late.reply("SKIP", &[]).outcome(), (ChatState::Completed, SEARCH_INCOMPLETE));

    let mut paused = Bench::at_first_stage();
    paused
        .reply("SKIP", &[])
        .send(Input::ToolReturned(Err(ToolError::Refused("capture is paused").into())))
        .reply("SKIP", &[]);
    assert_eq!(paused.outcome(), (ChatState::Completed, SEARCH_INCOMPLETE));
}

#[test]
fn a_model_cannot_restart_or_widen_a_sequence_by_continuing_it() {
    let mut bench = Bench::at_first_stage();
    assert_eq!(bench.reply("", &[(tools::REPLAY, r#"{ "seconds":30 }"#)]).work(), Some(&TurnJob::NextStage));
    bench.stage(Staging::MoreFollows).reply("", &[("get_current_time", "{}")]).stage(Staging::Unstaged);
    assert_eq!(
        bench.reply("SKIP", &[]).work(),
        Some(&TurnJob::NextStage),
        "another tool leaves the sequence be"
    );
    bench.stage(Staging::MoreFollows).reply("", &[(tools::REPLAY, r#"{"seconds": 60}"#)]);
    assert!(matches!(bench.work(), Some(TurnJob::RunTool(_))));
}

#[test]
fn a_reworded_call_gets_the_next_stage_and_after_the_last_one_result() {
    let reworded = [(tools::REPLAY, r#"{"query": "the error, please", "seconds": 30}"#)];
    let mut bench = Bench::at_first_stage();
    assert_eq!(bench.reply("", &reworded).work(), Some(&TurnJob::NextStage));
    let calls = Vec::from_iter(bench.turn.transcript().iter().flat_map(Message::calls));
    assert!(calls[0].arguments == calls[1].arguments && calls[0].id != calls[1].id);

    assert!(matches!(bench.stage(Staging::Last).reply("", &reworded).work(), Some(TurnJob::RunTool(_))));
    assert_eq!(bench.turn.delivery(DeliveryMode::Progressive), DeliveryMode::Final);
}

#[test]
fn a_first_skip_is_never_said_and_has_the_recording_looked_at() {
    let mut bench = Bench::new("what was that?");
    let Some(TurnJob::RunTool(calls)) = bench.reply("SKIP", &[]).work() else { panic!("no replay") };
    assert_eq!(calls[0].name, tools::REPLAY);
    assert_eq!(
        bench.stage(Staging::Last).reply("It failed.", &[]).outcome(),
        (ChatState::Completed, "It failed.")
    );

    let empty = (ChatState::Failed, "model_empty_reply");
    assert_eq!(Bench::new("tell me a joke").reply("SKIP", &[]).outcome(), empty);
    assert_eq!(Bench::new("which button is that?").reply("Skip", &[]).outcome().1, "Skip");
}

#[test]
fn the_question_and_the_skip_rule_end_each_prompt_which_only_grows() {
    let texts = |bench: &Bench| {
        Vec::from_iter(bench.turn.transcript_with_reminders().iter().map(|it| it.text().to_owned()))
    };
    let mut bench = Bench::at_first_stage();
    let first = texts(&bench);
    let second = texts(bench.reply("SKIP", &[]).stage(Staging::Last));
    assert!(second.starts_with(&first) && second.last() == first.last());
    assert!(first.last().is_some_and(|last| last.contains("what was that?") && last.ends_with("SKIP.")));
    assert_eq!(bench.turn.transcript().len(), second.len() - 2, "the history keeps no reminder");
}

#[test]
fn ocr_takes_over_only_between_replies_and_only_for_the_screen() {
    let mut between = Bench::at_first_stage();
    assert_eq!(
        between.reply("A form is open.", &[]).stage(Staging::Last).fail().work(),
        Some(&TurnJob::ReadScreen)
    );
    between.send(Input::ScreenRead(OcrAnswer { text: "Disk full".into(), ..OcrAnswer::default() }, Ok(())));
    let (state, response) = between.outcome();
    assert!(
        state == ChatState::Completed
            && response.starts_with("A form is open. Disk full\nThe model did not")
            && response.ends_with("from OCR.")
    );

    let failed = (ChatState::Failed, "model_unreachable");
    assert_eq!(Bench::at_first_stage().send(Input::Text("It wa".into())).fail().outcome(), failed);
    assert_eq!(Bench::new("tell me a joke").fail().outcome(), failed);
}

#[test]
fn a_reply_that_differs_from_its_stream_fails() {
    let mut bench = Bench::new("hello");
    bench
        .send(Input::Text("Yes.".into()))
        .send(Input::Replied(Reply { text: "No.".into(), calls: Vec::new() }));
    assert_eq!(bench.outcome(), (ChatState::Failed, "model_bad_reply"));
}

#[test]
fn reasoning_that_is_recognised_after_it_was_streamed_is_not_stored() {
    let mut bench = Bench::new("hello");
    bench
        .send(Input::Text("A greeting calls for a greeting. ".into()))
        .send(Input::Text("Good morning.".into()))
        .send(Input::Replied(Reply { text: "Good morning.".into(), calls: Vec::new() }));
    assert_eq!(bench.outcome(), (ChatState::Completed, "Good morning."));
}

#[test]
fn a_model_that_only_calls_tools_is_stopped() {
    let mut bench = Bench::new("hello");
    for _ in 0..MAX_STEPS {
        bench.reply("", &[("get_current_time", "{}")]).stage(Staging::Unstaged);
    }
    assert_eq!(bench.outcome(), (ChatState::Failed, "too_many_steps"));
}

proptest! {
    #![proptest_config(crate::tests::seeded(2000))]

    /// Most of the inputs arrive in the wrong phase, as stale ones would.
    #[test]
    fn any_order_of_inputs_ends_once_with_its_calls_paired(script in prop::collection::vec((0..24u8, 0..4u64), 0..80)) {
        let mut bench = Bench::new("what was that?");
        let mut sequence_is_open = false;
        for (choice, seconds) in script {
            bench.now = bench.now + Duration::from_secs(seconds);
            let seen = bench.effects.len();
            let ran_tool = matches!(bench.work(), Some(TurnJob::RunTool(_)));
            match choice {
                0..=2 => bench.reply("SKIP", &[]),
                3..=4 => bench.reply("It failed. It closed.", &[]),
                5..=8 => bench.reply("", &[(tools::REPLAY, "{}")]),
                9 => bench.reply("Wait.", &[("get_current_time", "{"), (tools::REPLAY, r#"{"seconds": 5}"#)]),
                10..=15 => bench.stage(Staging::MoreFollows),
                16 => bench.stage(Staging::Last),
                17 => bench.stage(Staging::Unstaged),
                18 => bench.send(Input::ToolReturned(Err(ToolError::Refused("no").into()))),
                19 => bench.send(Input::ScreenRead(OcrAnswer::default(), Ok(()))),
                20 => bench.send(Input::ModelHasNoTools),
                21 => bench.fail(),
                22 if seconds == 0 => bench.send(Input::Cancel),
                _ => bench.reply("It closed.", &[]),
            };
            sequence_is_open |= ran_tool && (10..=16).contains(&choice);
            for effect in &bench.effects[seen..] {
                sequence_is_open &= *effect != Effect::CloseSequence;
                prop_assert!(sequence_is_open || *effect != Effect::Start(TurnJob::NextStage));
            }
        }
        bench.send(Input::Cancel);

        let [earlier @ .., Effect::Finish(outcome)] = &bench.effects[..] else { panic!("the turn did not end") };
        prop_assert!(earlier.last() == Some(&Effect::CloseSequence) && !earlier.iter().any(|it| matches!(it, Effect::Finish(_))));
        let said: String = earlier.iter().filter_map(|effect| match effect {
            Effect::Emit(ChatEvent::AssistantDelta { text }) => Some(text.as_str()),
            _ => None,
        }).collect();
        prop_assert_eq!(&said, &outcome.response);
        prop_assert!(said.matches("It closed.").count() <= 1);
        if outcome.state == ChatState::Completed {
            prop_assert!(!said.is_empty());
            let mut unanswered = VecDeque::new();
            let mut ids = HashSet::new();
            for message in bench.turn.transcript() {
                match message {
                    Message::Assistant { calls, .. } => {
                        prop_assert!(unanswered.is_empty() && calls.iter().all(|call| ids.insert(&call.id)));
                        unanswered.extend(calls.iter().map(|call| &call.id));
                    }
                    Message::Tool { call_id, .. } => prop_assert_eq!(unanswered.pop_front(), Some(call_id)),
                    _ => prop_assert!(unanswered.is_empty()),
                }
            }
            prop_assert!(unanswered.is_empty());
        }
    }
}
