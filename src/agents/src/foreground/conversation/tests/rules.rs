use ChatState::{Cancelled, Completed, Failed};
use base::evidence::Denial;

use super::*;
use crate::foreground::conversation::deadlines::{CANCEL_TIMEOUT, CONNECT_TIMEOUT, DRAIN_TIMEOUT};
use crate::foreground::ocr_answer::OcrAnswer;
use crate::tools::{END_CONVERSATION, REPLAY, ToolError};

const MILLISECOND: Duration = Duration::from_millis(1);

fn cancel(id: &str) -> Input {
    Input::Cancel { id: id.into() }
}

#[test]
fn text_waits_for_the_session_opens_no_microphone_and_is_not_spoken() {
    let mut bench = Bench::new(TtsSource::Local);
    bench.ask("first", TurnOrigin::Typed).ask("second", TurnOrigin::Typed);
    assert_eq!(bench.stepping_for(), "");
    assert_eq!(bench.report(ProviderEvent::Ready).stepping_for(), "first");
    bench.reply("Yes.", &[]).reply("No.", &[]).wait(100 * TIMEOUT);
    assert_eq!(bench.history(), ["first?", "Yes.", "second?", "No."]);
    assert!(bench.said().is_empty() && !bench.conversation.is_listening());
    assert_eq!(bench.disconnects(), 0, "an idle session is not timed out");
}

#[test]
fn output_and_tools_renew_the_timeout_and_nothing_else_does() {
    let mut bench = Bench::spoken_to(TtsSource::Provider);
    let nearly = TIMEOUT - MILLISECOND;
    bench.wait(nearly).reply("", &[REPLAY]).wait(nearly).tool_returns(Staging::Last).wait(nearly);
    bench.output(StepOutput::Audio(vec![0; 10])).wait(nearly);
    bench.output(StepOutput::Text("It".into())).wait(nearly);
    let stale = bench.steps()[0].0;
    bench.report(ProviderEvent::Step(stale, StepOutput::Text("Late.".into())));
    bench.output(StepOutput::Text(String::new()));
    bench.report(ProviderEvent::Transcribed { id: "first".into(), text: "better?".into() });
    assert_eq!(bench.outcome("first"), None);

    assert_eq!(bench.wait(MILLISECOND).outcome("first"), Some(Failed));
    assert_eq!(bench.said().last(), Some(&"The answer took too long."));
    assert!(bench.disconnects() == 1 && !bench.conversation.is_listening());
}

#[test]
fn a_cancel_blocks_the_next_request_until_it_is_acknowledged() {
    let mut bench = Bench::asked(TurnOrigin::Typed);
    bench.ask("second", TurnOrigin::Typed).send(cancel("first")).reply("Late.", &[REPLAY]);
    assert_eq!((bench.outcome("first"), bench.stepping_for()), (Some(Cancelled), "first"));
    assert_eq!(bench.report(ProviderEvent::Cancelled).stepping_for(), "second");
    assert_eq!(bench.disconnects() + bench.jobs().len(), 0);
}

#[test]
fn without_an_acknowledgement_the_session_is_reopened() {
    let mut bench = Bench::asked(TurnOrigin::Typed);
    bench.ask("second", TurnOrigin::Typed).send(cancel("first")).wait(CANCEL_TIMEOUT - MILLISECOND);
    assert_eq!(bench.output(StepOutput::Text("Late.".into())).wait(MILLISECOND).disconnects(), 1);
    assert_eq!(bench.report(ProviderEvent::Ready).reply("Yes.", &[]).outcome("second"), Some(Completed));
}

#[test]
fn each_failure_to_connect_fails_one_request_and_a_drop_spares_a_turn_that_is_in_a_tool() {
    let mut bench = Bench::new(TtsSource::Local);
    bench.ask_for_joke("first").ask_for_joke("second").wait(CONNECT_TIMEOUT);
    assert_eq!((bench.outcome("first"), bench.outcome("second")), (Some(Failed), None));
    bench.report(ProviderEvent::Ready).reply("", &["tool"]).drop_session().tool_returns(Staging::Unstaged);
    assert_eq!(bench.report(ProviderEvent::Ready).reply("Yes.", &[]).outcome("second"), Some(Completed));
}

#[test]
fn a_session_that_keeps_dropping_is_given_up_aloud() {
    let mut bench = Bench::new(TtsSource::Provider);
    bench.send(Input::Pressed(WakeAction::Listen));
    for _ in 0..10 {
        bench.report(ProviderEvent::Ready).drop_session();
    }
    assert_eq!(bench.count(|effect| matches!(effect, Effect::Connect(_))), 3);
    assert_eq!(bench.said(), ["The connection to the voice service failed."]);
}

#[test]
fn history_keeps_only_what_was_heard() {
    let answer = "It failed. The disk is quite full. Free some space.";
    for (segment, milliseconds, heard) in [
        (0, 0, &[][..]),
        (1, 500, &["It failed. The disk is…"]),
        (1, 1000, &["It failed. The disk is quite full."]),
    ] {
        let mut ended = Bench::spoken_to(TtsSource::Local);
        ended.reply(answer, &[]).has_heard(segment, milliseconds).send(Input::Pressed(WakeAction::Listen));
        let mut streaming = Bench::spoken_to(TtsSource::Local);
        streaming
            .output(StepOutput::Text(answer.into()))
            .has_heard(segment, milliseconds)
            .report(ProviderEvent::SpeechStarted);
        assert_eq!((ended.outcome("first"), streaming.outcome("first")), (Some(Completed), Some(Cancelled)));
        for bench in [ended, streaming] {
            assert_eq!(bench.history()[1..], *heard);
            assert_eq!(bench.conversation.voice_state(), VoiceState::Listening);
        }
    }
}

#[test]
fn a_providers_skip_is_never_played_and_its_unheard_audio_is_truncated() {
    let second = || StepOutput::Audio(vec![0; 24_000]);
    let mut bench = Bench::spoken_to(TtsSource::Provider);
    bench.reply("", &[REPLAY]).tool_returns(Staging::MoreFollows).output(second()).reply("SKIP", &[]);
    bench.tool_returns(Staging::Last).output(second());
    assert!(bench.said().is_empty());
    bench.output(second()).reply("One two three four", &[]);
    assert_eq!(bench.said(), ["♪"]);

    bench.has_heard(1, 1000).report(ProviderEvent::SpeechStarted);
    let truncations = bench.pick(|effect| match effect {
        Effect::Send(ProviderCommand::Truncate { step, heard }) => Some((*step, heard.as_millis())),
        _ => None,
    });
    assert_eq!(truncations, [(bench.steps()[2].0, 1000)]);
    assert_eq!(bench.history().last().unwrap(), "One two…");
}

#[test]
fn nothing_is_said_or_done_while_the_user_goes_on() {
    let interrupted = || {
        let mut bench = Bench::spoken_to(TtsSource::Local);
        bench.report(ProviderEvent::SpeechStarted).reply("Let me look.", &[REPLAY]);
        assert!(bench.said().is_empty() && bench.jobs().is_empty());
        bench
    };
    assert_eq!(interrupted().report(ProviderEvent::NoSpeech).said(), ["Let me look."]);

    let mut bench = interrupted();
    bench.utter("second").report(ProviderEvent::Cancelled).reply("Yes.", &[]);
    assert_eq!(
        (bench.said(), bench.history()),
        (vec!["Yes."], ["first?", "second?", "Yes."].map(String::from).to_vec())
    );
}

#[test]
fn a_spoken_request_neither_cancels_text_chat_nor_waits_behind_its_queue() {
    let mut bench = Bench::asked(TurnOrigin::Typed);
    bench.ask("second", TurnOrigin::Typed).send(Input::Pressed(WakeAction::Listen));
    bench.utter("spoken").reply("Yes.", &[]);
    assert_eq!((bench.outcome("first"), bench.stepping_for()), (Some(Completed), "spoken"));
}

#[test]
fn with_nobody_speaking_it_goes_to_standby_whatever_noise_and_chat_there_is() {
    let mut bench = Bench::spoken_to(TtsSource::Local);
    bench.reply("A long answer.", &[]).wait(10 * IDLE).send(Input::PlaybackEnded).wait(IDLE - MILLISECOND);
    bench.report(ProviderEvent::SpeechStarted).report(ProviderEvent::NoSpeech);
    bench.ask("typed", TurnOrigin::Typed).reply("Yes.", &[]);
    assert!(bench.conversation.is_listening());
    assert_eq!(bench.wait(MILLISECOND).conversation.voice_state(), VoiceState::Standby);
}

fn saying_goodbye() -> Bench {
    let mut bench = Bench::spoken_to(TtsSource::Local);
    bench.reply("Goodbye.", &[END_CONVERSATION]).send(Input::EndRequested).tool_returns(Staging::Unstaged);
    bench
}

#[test]
fn standby_follows_the_end_of_the_goodbye_or_the_drain_timeout() {
    let mut drained = saying_goodbye();
    assert_eq!(drained.reply("", &[]).outcome("first"), Some(Completed));
    assert!(drained.conversation.is_listening());
    assert_eq!(drained.send(Input::PlaybackEnded).conversation.voice_state(), VoiceState::Standby);

    let mut stuck = saying_goodbye();
    assert!(stuck.reply("", &[]).wait(DRAIN_TIMEOUT - MILLISECOND).conversation.is_listening());
    assert_eq!(stuck.wait(MILLISECOND).conversation.voice_state(), VoiceState::Standby);
    assert_eq!(stuck.disconnects(), 1);
}

#[test]
fn speech_or_text_abandons_an_ending() {
    let mut spoken = saying_goodbye();
    spoken.reply("", &[]).report(ProviderEvent::SpeechStarted);

    let mut during_response = saying_goodbye();
    assert_eq!(during_response.ask("second", TurnOrigin::Typed).stepping_for(), "first");
    assert_eq!(during_response.reply("", &[]).stepping_for(), "second");

    let mut during_drain = saying_goodbye();
    assert_eq!(during_drain.reply("", &[]).ask("second", TurnOrigin::TypedAloud).stepping_for(), "second");
    for mut bench in [spoken, during_response, during_drain] {
        assert!(bench.reply("Yes.", &[]).send(Input::PlaybackEnded).conversation.is_listening());
    }
}

#[test]
fn a_steer_interrupts_the_tool_and_the_same_request_goes_on() {
    let mut bench = Bench::asked(TurnOrigin::Typed);
    bench.reply("", &["slow", "next"]).send(Input::Steer { id: "first".into(), message: "No, this.".into() });
    assert_eq!(bench.count(|effect| matches!(effect, Effect::StopWork)), 1);
    bench.tool_returns(Staging::Unstaged).report(ProviderEvent::Cancelled).reply("Yes.", &[]);
    let history = bench.history();
    assert!(
        history[1].starts_with("Interrupt [steer]")
            && history[1].ends_with("No, this.")
            && history[2] == "Yes."
    );
}

#[test]
fn a_withdrawn_call_is_dropped_and_the_others_go_on() {
    let mut bench = Bench::asked(TurnOrigin::Typed);
    bench.reply("", &["one", "two", "three"]);
    let calls = |bench: &Bench| {
        bench.pick(|effect| match effect {
            Effect::Work(ToolJob { step_id, work: turn::TurnJob::RunTool(calls), .. }) => {
                Some((*step_id, calls[0].clone()))
            }
            _ => None,
        })
    };
    let (step_id, one) = calls(&bench).remove(0);
    bench.report(ProviderEvent::CallsWithdrawn(vec![one.id.replace("one", "three"), one.id]));
    bench.send(Input::WorkDone(step_id, turn::Input::ToolReturned(Err(ToolError::Refused("late").into()))));
    assert_eq!(bench.steps().len(), 1, "a late result is not the next call's");
    assert_eq!(bench.tool_returns(Staging::Unstaged).reply("Yes.", &[]).outcome("first"), Some(Completed));
    assert_eq!(calls(&bench).iter().map(|(_, call)| &call.name).collect::<Vec<_>>(), ["one", "two"]);
}

#[test]
fn a_cancelled_question_is_marked_in_the_history() {
    let mut bench = Bench::spoken_to(TtsSource::Local);
    let history = bench.send(Input::Pressed(WakeAction::Listen)).history();
    assert!(history.len() == 2 && history[1].contains("cancelled"), "{history:?}");
}

#[test]
fn a_turn_without_an_answer_is_remembered_only_if_it_has_acted() {
    let dropped = Input::Provider(ProviderEvent::Closed(ErrorInfo::new("provider_failed", "it hung up")));
    for (end, state, mark) in [(dropped, Failed, "failed"), (cancel("first"), Cancelled, "cancelled")] {
        let after = |tool| {
            let mut bench = Bench::new(TtsSource::Local);
            bench.ask_for_joke("first").report(ProviderEvent::Ready);
            bench.reply("", &[tool]).tool_returns(Staging::Unstaged).send(end.clone());
            assert_eq!(bench.outcome("first"), Some(state));
            bench
        };
        assert!(after("read").history().is_empty());
        let bench = after(ACT);
        let history = bench.history();
        assert!(history.len() == 2 && history[1].contains(mark), "{history:?}");
        assert!(
            bench.conversation.histories[Party::Owner]
                .messages()
                .any(|message| matches!(message, Message::Tool { .. }))
        );
    }
}

#[test]
fn a_late_transcript_decides_whether_ocr_can_answer() {
    let mut bench = Bench::spoken_to(TtsSource::Provider);
    bench
        .report(ProviderEvent::Transcribed { id: "first".into(), text: "What was that error?".into() })
        .drop_session();
    assert_eq!(bench.jobs().iter().filter(|job| job.work == turn::TurnJob::ReadScreen).count(), 1);
}

/// Returns the questions of each history that a session was opened with.
fn restored(bench: &Bench) -> Vec<Vec<String>> {
    let question = |message| if let Message::User(text) = message { Some(text) } else { None };
    bench.pick(|effect| match effect {
        Effect::Connect(history) => Some(history.messages().filter_map(question).collect()),
        _ => None,
    })
}

#[test]
fn a_hosted_session_serves_one_party_and_the_microphone_goes_first() {
    let mut bench = Bench::new(TtsSource::Provider);
    for (id, origin) in
        [("owner", TurnOrigin::Typed), ("token", TurnOrigin::AskOnly), ("more", TurnOrigin::Typed)]
    {
        bench.ask(id, origin).report(ProviderEvent::Ready).reply("Hello.", &[]);
    }
    bench
        .ask("cut", TurnOrigin::AskOnly)
        .report(ProviderEvent::Ready)
        .send(Input::Pressed(WakeAction::Listen));
    bench.report(ProviderEvent::Ready).ask("held", TurnOrigin::AskOnly);
    assert_eq!((bench.outcome("cut"), bench.stepping_for()), (Some(Cancelled), "cut"));
    assert_eq!(restored(&bench), [&[][..], &[], &["owner?"], &["token?"], &["owner?", "more?"]]);
    assert_eq!(bench.wait(IDLE).report(ProviderEvent::Ready).stepping_for(), "held");
}

#[test]
fn a_hosted_session_that_knows_a_forgotten_turn_ends_with_the_turn_under_way() {
    let mut bench = Bench::new(TtsSource::Provider);
    bench.ask("first", TurnOrigin::Typed).report(ProviderEvent::Ready).reply("Hello.", &[]);
    bench.ask("second", TurnOrigin::Typed).send(Input::Forget(vec!["first".into()]));
    assert_eq!(bench.disconnects(), 0);
    bench.reply("Hello.", &[]).ask("third", TurnOrigin::Typed);
    assert_eq!(restored(&bench), [&[][..], &["second?"]]);
}

#[test]
fn a_denied_screen_is_read_out_without_the_speech_host() {
    let mut bench = Bench::new(TtsSource::Local);
    bench.send(Input::Pressed(WakeAction::ReadOut("first".into())));
    let answer = OcrAnswer { text: "Your balance is low.".into(), ..OcrAnswer::default() };
    let read = turn::Input::ScreenRead(answer, Err(Denial::Phrase("Online banking".into())));
    let step_id = bench.jobs()[0].step_id;
    bench.send(Input::WorkDone(step_id, read));
    let parts = bench.pick(|effect| if let Effect::Say(part) = effect { Some(&part.content) } else { None });
    assert!(matches!(parts[..], [SpeechContent::PrivateText(text)] if text.contains("balance")), "{parts:?}");
}
