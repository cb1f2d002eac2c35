//! Tests how calls share a host: warming, reservations, a full pool, and a change of the settings.

use std::time::Duration;

use futures_util::FutureExt;
use protocol::status::HostState;

use super::server::{MockHost, MockResponse, props};
use super::*;

fn at(priority: Priority, text: &str) -> Prompt {
    Prompt { priority, ..prompt(vec![Message::System("Rules. ".repeat(200)), user(text)]) }
}

async fn ask(models: &Models, prompt: Prompt) -> String {
    models.chat(&prompt, &mut |_| {}).await.unwrap().text
}

fn stalls_first(slots: usize) -> MockHost {
    MockHost::with(props(true, slots), |_, earlier| match earlier {
        0 => MockResponse::Stall(String::new()),
        _ => MockResponse::text("Done."),
    })
}

#[tokio::test]
async fn a_question_ends_a_warming_that_is_of_no_use_to_it() {
    for (slots, warmed) in [(1, "?".into()), (4, "Other text. ".repeat(300))] {
        let server = stalls_first(slots);
        let models = models(server.host(), None, None);
        let question = async {
            server.until(|log| log.chats.len() == 1).await;
            ask(&models, at(Priority::Conversation, "What?")).await
        };
        let warming = at(Priority::Conversation, &warmed);
        assert_eq!(tokio::join!(models.warm(&warming), question).1, "Done.");
        server.until(|log| log.hang_ups == 1).await;
        assert_eq!(server.chats()[0]["max_tokens"], 1);
    }
}

#[tokio::test]
async fn a_question_that_continues_a_warming_waits_for_its_slot() {
    let server = stalls_first(4);
    let models = models(server.host(), None, None);
    let warmed = at(Priority::Conversation, "The screen says so.");
    let mut warming = models.warm(&warmed).boxed();
    tokio::select! {
        () = &mut warming => panic!("the warming ended"),
        () = server.until(|log| log.chats.len() == 1) => {}
    }
    let mut question = ask(&models, at(Priority::Conversation, "The screen says so. What?")).boxed();
    assert!((&mut question).now_or_never().is_none());
    assert!((&mut warming).now_or_never().is_none(), "the warming was preempted");
    drop(warming);
    assert_eq!(question.await, "Done.");
}

#[tokio::test]
async fn a_reservation_preempts_analysis_and_holds_tasks_but_not_for_ever() {
    let server = stalls_first(4);
    let models =
        models(config::HostConfig { timeout: Duration::from_secs(3600), ..server.host() }, None, None);
    let conversation = async {
        server.until(|log| log.chats.len() == 1).await;
        let _reservation = models.reserve_for_conversation();
        server.until(|log| log.hang_ups == 1).await;
        let mut task = ask(&models, at(Priority::Task, "Work.")).boxed();
        assert!((&mut task).now_or_never().is_none());
        ask(&models, at(Priority::Conversation, "What?")).await;
        assert_eq!(server.chats().len(), 2);
        advance_clock(Duration::from_secs(31));
        task.await
    };
    assert_eq!(
        tokio::join!(ask(&models, at(Priority::Analysis, "Sum up.")), conversation),
        ("Done.".into(), "Done.".into())
    );
}

#[tokio::test]
async fn a_full_pool_means_busy_and_is_tried_again_with_the_same_prompt() {
    let full = MockResponse::Stream(format!(
        "data: {}\n\n",
        json!({"error": {"code": 500, "message": "Context size has been exceeded."}})
    ));
    let server = MockHost::answering([full.clone(), MockResponse::text("Done."), full]);
    let models = models(config::HostConfig { attempts: 2, breaker_failures: 1, ..server.host() }, None, None);
    let history = vec![user("Earlier?"), answer("Yes."), user("Now?")];
    chat(&models, history).await.0.unwrap();
    assert_eq!(server.chats()[0], server.chats()[1]);
    assert_eq!(greet(&models).await.unwrap_err().code(), "model_busy");
    let status = models.status();
    assert!(status.state == HostState::Ready && status.hosts[0].limits.is_empty());
}

#[tokio::test]
async fn every_clone_follows_the_settings_and_an_unchanged_host_keeps_its_state() {
    let [first, second] = ["One.", "Two."].map(|text| MockHost::answering([MockResponse::text(text)]));
    let models = Models::default();
    let clone = models.clone();
    assert_eq!(greet(&clone).await.unwrap_err().code(), "model_misconfigured");
    let mut config = config::ModelConfig::new(first.host());
    models.configure(Some(&config)).unwrap();
    assert_eq!(greet(&clone).await.unwrap(), "One.");
    config.fallback = Some(second.host());
    models.configure(Some(&config)).unwrap();
    assert_eq!(clone.status().hosts[0].state, HostState::Ready);
    models.configure(Some(&config::ModelConfig::new(second.host()))).unwrap();
    assert_eq!(greet(&clone).await.unwrap(), "Two.");
    models.configure(None).unwrap();
    assert_eq!(clone.status().state, HostState::Off);
}
