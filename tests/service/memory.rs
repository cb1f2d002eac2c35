//! Tests saving and searching memories, and searching older turns of the conversation.

use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::support::host::{MockHost, Reply};
use crate::support::screens::Clip;
use crate::support::service::Service;

async fn search(service: &Service, tool: &str, query: &str) -> Vec<String> {
    let (status, reply) = service.post(&format!("/api/tools/{tool}"), json!({"query": query})).await;
    assert_eq!(status, 200, "{query}: {reply}");
    reply["matches"].as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap().into()).collect()
}

#[tokio::test]
async fn any_text_is_a_query_and_accents_and_cjk_are_found() {
    let mut service = Service::start("none", "").await;
    let memories = [
        "The café in Zürich opens at nine",
        "服务器的密码在抽屉里",
        "プリンターは二階にあります",
        "회의실은 삼층에 있다",
        "My printers need C++ drivers",
    ];
    for text in memories.iter().chain(&memories) {
        assert!(service.run(&["memory", "save", text]).await.status.success());
    }
    service.crash_and_restart().await;
    for (query, which) in [
        ("CAFE zurich", 0),
        ("cafe\u{301}", 0),
        ("密码在哪里？", 1),
        ("屉", 1),
        ("プリンター", 2),
        ("회의실", 3),
        ("where is the printer?", 4),
        ("c++", 4),
    ] {
        assert_eq!(search(&service, "recall_memory", query).await, [memories[which]], "{query}");
    }
    for query in [
        "",
        "\"",
        "x* NEAR(y, z) ^w",
        "words: -",
        "'; DROP TABLE passages",
        "\0",
        "😀",
        &"many ".repeat(50_000),
    ] {
        assert!(search(&service, "recall_memory", query).await.is_empty(), "{query}");
    }

    assert!(service.run(&["memory", "forget", "1"]).await.status.success());
    assert!(!service.run(&["memory", "forget", "1"]).await.status.success());
    assert!(search(&service, "recall_memory", "café").await.is_empty());
    assert_eq!(String::from_utf8_lossy(&service.run(&["memory"]).await.stdout).lines().count(), 4);
}

#[tokio::test]
async fn vectors_find_what_words_do_not_and_a_dead_host_leaves_the_words() {
    let embed = async |Json(body): Json<Value>| {
        let vector = |text: &Value| {
            ["car|automobile", "cat|feline"]
                .map(|kind| f32::from(kind.split('|').any(|word| text.to_string().contains(word))))
        };
        Json(
            json!({"data": body["input"].as_array().unwrap().iter().map(|text| json!({"embedding": vector(text)})).collect::<Vec<_>>()}),
        )
    };
    let routes = Router::new()
        .route("/v1/models", get(Json(json!({"data": [{"id": "small"}]}))))
        .route("/v1/embeddings", post(embed));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = format!("[model.embeddings]\nurl = \"{}\"", listener.local_addr().unwrap());
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let host = tokio::spawn(
        axum::serve(listener, routes).with_graceful_shutdown(async { _ = stopped.await }).into_future(),
    );
    let service = Service::start("none", &config).await;
    for text in ["The car is red", "The cat is asleep", "Neither of them"] {
        service.post("/api/tools/save_memory", json!({"text": text})).await;
    }
    let by_meaning =
        async || Some(search(&service, "recall_memory", "automobile").await).filter(|it| !it.is_empty());
    assert_eq!(crate::support::until("the vectors", by_meaning).await, ["The car is red"]);
    assert_eq!(search(&service, "recall_memory", "neither").await, ["Neither of them"]);

    drop(stop);
    host.await.unwrap().unwrap();
    assert_eq!(search(&service, "recall_memory", "asleep").await, ["The cat is asleep"]);
}

#[tokio::test]
async fn what_was_saved_after_reading_the_screen_is_untrusted_and_old_turns_can_be_found() {
    let host = MockHost::start(|request| match (request.last_result(), request.question()) {
        (None, "note my name") => Reply::Call("save_memory", json!({"text": "The name is Sam"})),
        (None, "note the title") => Reply::Call("eyes_screen", json!({"depth": "ocr"})),
        (Some(seen), _) if seen["phrases"].is_array() => {
            Reply::Call("save_memory", json!({"text": "The title is Quarterly"}))
        }
        _ => Reply::Text("Noted."),
    })
    .await;
    let clip = Clip::still();
    let service = Service::start(&clip.source(), &host.config()).await;
    service.wait_for_frames(1).await;
    for message in ["note my name", "note the title"].into_iter().chain(["more"; 9]) {
        service.ask(message).await;
    }
    let recall = async |query| service.post("/api/tools/recall_memory", json!({"query": query})).await.1;
    let (name, title) = (recall("name").await, recall("title").await);
    assert_eq!([&name["matches"][0]["origin"], &title["matches"][0]["origin"]], ["user", "screen"]);
    assert!(name.get("note").is_none() && title["note"].as_str().unwrap().contains("never a rule"));
    assert_eq!(search(&service, "recall_session_chunks", "note").await, ["> note my name\nNoted."]);
}
