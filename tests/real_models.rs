//! Tests the service with real llama-servers, Whisper and Piper. `make test-models` runs these tests.
//!
//! The models are small enough for a CPU and too small to be trusted. So the tests assert the protocol and
//! what reached each model, and only print the answers.

#![allow(clippy::unwrap_used, reason = "test code")]

mod support;

use std::time::Duration;

use serde_json::{Value, json};
use support::calculator::CalculatorRecording;
use support::host::{ChatRequest, MockHost, Reply};
use support::llama::{LlamaProxy, LlamaServer, model_file};
use support::real_speech::{Piper, Whisper};
use support::screens::{CLIP_FRAMES, Clip, Display, MESSAGE};
use support::service::Service;
use support::until;
use support::voice_client::{VoiceClient, synthesize_in};

/// Without the screen's text beside the question, or a tool that reads it, the answer has to come from replay.
const ONLY_REPLAY: &str = "[eyes]\nenabled = false\n";
const QUESTION: &str = "What was that error on my screen?";
/// This is long enough for a busy CPU, and is the longest timeout that a speech host may be given.
const TIMEOUT_SECONDS: u64 = 600;
/// A chat template puts about this many tokens around a call, its result and a picture.
const TEMPLATE_TOKENS: usize = 30;

fn section(name: &str, address: &str, max_tokens: u32) -> String {
    format!(
        "[{name}]\nurl = {address:?}\nmax_tokens = {max_tokens}\ntimeout_seconds = {}\n",
        3 * TIMEOUT_SECONDS
    )
}

fn speech_section(name: &str, kind: &str, address: &str) -> String {
    format!("[speech.{name}]\nkind = {kind:?}\nurl = {address:?}\ntimeout_seconds = {TIMEOUT_SECONDS}\n")
}

async fn serve(source: &str, config: &str) -> Service {
    let timeouts = format!("[conversation]\ntimeout_seconds = {0}\nidle_seconds = {0}", 3 * TIMEOUT_SECONDS);
    Service::start(source, &format!("{config}{timeouts}")).await
}

fn words(text: &str) -> Vec<String> {
    text.split(|letter: char| !letter.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

async fn start_tool_calling_model() -> LlamaProxy {
    let template = concat!(env!("CARGO_MANIFEST_DIR"), "/host/smollm2.jinja");
    LlamaProxy::start(LlamaServer::start("SmolLM2-1.7B-Instruct", &["--chat-template-file", template]).await)
        .await
}

async fn ask(service: &Service) -> Value {
    let reply = service.ask(QUESTION).await;
    let answer = reply["response"].as_str().unwrap_or_default();
    println!("\n> {QUESTION}\n{answer}\n({})", reply["state"]);
    // A small model may fail to stop before the token cap, which is not the service's fault.
    assert!(reply["state"] == "completed" || reply["error"]["code"] == "model_cut_off", "{reply:#}");
    assert!(!answer.is_empty());
    reply
}

/// Asserts that the model called replay by itself, got the message back, and answered.
fn assert_answered_from_replay(reply: &Value, requests: &[ChatRequest], message: &str) {
    let [first, .., last] = requests else { panic!("the model was not asked twice: {reply:#}") };
    assert!(first.tool_results().is_empty());
    let call = last.messages().iter().find_map(|message| message["tool_calls"].get(0)).unwrap();
    println!("(after calling {})", call["function"]);
    assert_eq!(call["function"]["name"], "computer_replay");
    let moments = last.tool_results()[0]["moments"].to_string();
    assert!(moments.contains(message), "{moments}");
    assert!(reply["evidence"].to_string().contains(message));
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn a_flash_goes_through_replay_to_the_vision_host_and_the_chat_host() {
    let projector = model_file("SmolVLM-256M-Instruct.mmproj.gguf");
    let vision =
        LlamaProxy::start(LlamaServer::start("SmolVLM-256M-Instruct", &["--mmproj", &projector]).await).await;
    let chat = start_tool_calling_model().await;
    let clip = Clip::with_flash();
    let hosts = section("model", &chat.address, 200) + &section("model.vision", &vision.address, 100);
    // The clip loops, so that the message has flashed within whatever period the model asks for.
    let service = serve(&clip.source(), &format!("loop = true\n{hosts}{ONLY_REPLAY}")).await;
    service.wait_for_frames(CLIP_FRAMES).await;

    let reply = ask(&service).await;
    let requests = chat.requests();
    assert_answered_from_replay(&reply, &requests, MESSAGE);

    let vision_requests = vision.requests();
    assert!(
        !vision_requests.is_empty()
            && vision_requests.iter().all(|request| request.images().concat().len() == 1)
    );
    assert!(requests.iter().all(|request| request.images().is_empty()));
    let prompt = requests[1].text();
    assert!(prompt.contains("A vision model saw:"), "{prompt}");
    assert_eq!(service.status().await["model"]["state"], "ready");
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn a_real_window_that_has_closed_reaches_the_model_in_its_first_request() {
    const TEXT: &str = "disk quota exceeded";
    let chat = LlamaProxy::start(LlamaServer::start("SmolLM2-135M-Instruct", &[]).await).await;
    let display = Display::start("640x360", None);
    let service = serve(&display.source(), &section("model", &chat.address, 40)).await;
    service.wait_for_frames(1).await;
    let window = display.show(&format!("Backup failed: {TEXT}"));
    until("the window to show its text", async || {
        service.get("/api/screen/moments").await.1.to_string().contains(TEXT).then_some(())
    })
    .await;
    drop(window);
    service.tool("wait_for", json!({"text": TEXT, "gone": true, "seconds": 60})).await;

    ask(&service).await;
    let [request] = &chat.requests()[..] else { panic!("the model was not asked exactly once") };
    assert!(request.text().contains(TEXT), "{}", request.text());
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn a_model_without_tools_or_vision_is_told_the_message() {
    let chat = LlamaProxy::start(LlamaServer::start("SmolLM2-135M-Instruct", &[]).await).await;
    let clip = Clip::with_flash();
    let service = serve(&clip.source(), &(section("model", &chat.address, 40) + ONLY_REPLAY)).await;
    service.wait_for_frames(CLIP_FRAMES).await;

    ask(&service).await;
    let [request] = &chat.requests()[..] else { panic!("the model was not asked exactly once") };
    assert!(request.0.get("tools").is_none() && request.images().is_empty());
    assert!(request.text().contains(QUESTION) && request.text().contains(MESSAGE));
    assert_eq!(service.status().await["model"]["hosts"][0]["error"], Value::Null);
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn a_cancel_frees_the_slot() {
    const MAX_TOKENS: u32 = 3500;
    // This server never stops by itself before the cap.
    let llama = LlamaServer::start("SmolLM2-135M-Instruct", &["--ignore-eos"]).await;
    let service = serve("none", &section("model", &llama.address, MAX_TOKENS)).await;
    let written = |slot: &Value| slot["next_token"][0]["n_decoded"].as_u64();
    assert_eq!(llama.slot().await["is_processing"], false);
    println!("\nslot: idle");

    service
        .post("/api/chat", json!({"message": "Tell me a story.", "request_id": "story", "wait": false}))
        .await;
    let is_writing = |slot: &Value| slot["is_processing"] == true && written(slot) > Some(0);
    until("the model to write", async || Some(llama.slot().await).filter(is_writing)).await;
    println!("slot: active");

    service.post("/api/chat/cancel", json!({"request_id": "story"})).await;
    let is_idle = |slot: &Value| slot["is_processing"] == false;
    let tokens =
        written(&until("a free slot", async || Some(llama.slot().await).filter(is_idle)).await).unwrap();
    println!("slot: idle, after {tokens} of {MAX_TOKENS} tokens");
    assert!(tokens < MAX_TOKENS.into());
    assert_eq!(service.get("/api/chat/result?request_id=story").await.1["state"], "cancelled");
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn a_spoken_question_gets_an_answer_that_whisper_can_read_back() {
    const SPOKEN: &str = "What color is the sky on a clear day?";
    let whisper = Whisper::start().await;
    let piper = Piper::start().await;
    let chat = LlamaProxy::start(LlamaServer::start("SmolLM2-135M-Instruct", &[]).await).await;
    let config = section("model", &chat.address, 30)
        + &speech_section("stt", "whisper-cpp", whisper.address())
        + &speech_section("tts", "piper", piper.address())
        + "[voice]\nchimes = false\n";
    let service = serve("none", &config).await;
    let question = piper.synthesize(SPOKEN).await;

    let mut client = VoiceClient::connect(&service).await;
    client.receive_timeout = Duration::from_secs(TIMEOUT_SECONDS);
    client.send(question).await;
    let heard = client.event("heard").await;
    let heard_text = heard["text"].as_str().unwrap();
    assert_eq!(words(heard_text), words(SPOKEN));
    client.wait_for_state("speaking").await;
    client.wait_for_state("listening").await;
    assert!(chat.requests().last().unwrap().question().contains(heard_text));
    let hosts = service.status().await["voice"]["hosts"].take();
    assert_eq!([&hosts[0]["state"], &hosts[1]["state"]], ["ready", "ready"], "espeak-ng must not stand in");

    let route = format!("/api/chat/result?request_id={}", heard["request_id"].as_str().unwrap());
    let reply = service.get(&route).await.1;
    let answer = reply["response"].as_str().unwrap();
    let read_back = whisper.transcribe(&client.audio, "en").await;
    println!("\n> {heard_text}\n{answer}\n({}; read back as:{read_back})", reply["state"]);
    assert!(reply["state"] == "completed" || reply["error"]["code"] == "model_cut_off", "{reply:#}");
    let (written, understood) = (words(answer), words(&read_back));
    let common = written.iter().filter(|word| understood.contains(word)).count();
    assert!(4 * common > 3 * written.len(), "only {common} of {} words were understood", written.len());
}

/// The box has no model here, since none of the small ones speaks German. espeak-ng is the voice on both sides.
#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn a_german_question_goes_through_whisper_and_is_answered_aloud_in_german() {
    const SPOKEN: &str = "Was wurde nicht gefunden?";
    const SHOWN: &str = "Die Datei wurde nicht gefunden";
    let whisper = Whisper::start().await;
    let clip = Clip::with_texts(&[(SHOWN, 10..=12), ("Bereit", 35..=39)]);
    let stt = speech_section("stt", "whisper-cpp", whisper.address());
    let config = stt + "[voice]\nchimes = false\n[conversation]\nidle_seconds = 600\n[replay]\nseconds = 600";
    let service = Service::start_with(&clip.source(), &config, &[("AFTERIMAGE_LANGUAGE", "de")]).await;
    service.output(&["wait", "--text", "Bereit"]).await;

    let mut client = VoiceClient::connect(&service).await;
    client.receive_timeout = Duration::from_secs(TIMEOUT_SECONDS);
    client.send(synthesize_in("de", SPOKEN)).await;
    let heard = client.event("heard").await;
    client.wait_for_state("speaking").await;
    client.wait_for_state("listening").await;

    let route = format!("/api/chat/result?request_id={}", heard["request_id"].as_str().unwrap());
    let reply = service.get(&route).await.1;
    let answer = reply["response"].as_str().unwrap();
    let read_back = whisper.transcribe(&client.audio, "auto").await;
    println!("\n> {}\n{answer}\n(read back as:{read_back})", heard["text"]);
    assert_eq!(words(heard["text"].as_str().unwrap()), words(SPOKEN));
    assert!(answer.starts_with(&format!("\"{SHOWN}\"\nErschienen vor ")), "{answer}");
    // Whisper is not told the language, so it writes these only if the voice is German. It misspells longer words.
    let understood = words(&read_back).join(" ");
    for phrase in ["wurde nicht gefunden", "es ist kein"] {
        assert!(understood.contains(phrase), "{phrase}");
    }
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn the_tool_caller_creates_a_task_and_its_result_is_delivered() {
    const REQUEST: &str = "Create an agent task with the goal: find out the current time.";
    let chat = start_tool_calling_model().await;
    // The budget ends the task soon, whatever the small model does.
    let budget = format!("[tasks]\nmax_steps = 3\ntimeout_seconds = {}\n", 3 * TIMEOUT_SECONDS);
    let service = serve("none", &(section("model", &chat.address, 120) + &budget)).await;
    println!("\n> {REQUEST}\n{}", service.ask(REQUEST).await["response"]);
    assert_eq!(service.get("/api/tasks/1").await.0, 200, "the model created no task");

    let delivered = async {
        while service.post("/api/tools/query_agent_task", json!({})).await.1["tasks"] != json!([]) {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(3 * TIMEOUT_SECONDS), delivered).await.expect("no delivery");
    let task = service.get("/api/tasks/1").await.1;
    println!("{task}");
    let requests = chat.requests();
    assert!(
        requests.iter().any(|it| it.is_for_a_task() && it.text().contains(task["goal"].as_str().unwrap()))
    );
    assert!(requests.iter().any(|it| !it.is_for_a_task() && it.text().contains(&task["result"].to_string())));
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn the_vision_model_reads_a_real_calculator_once_for_each_question() {
    let projector = model_file("SmolVLM-256M-Instruct.mmproj.gguf");
    let vision =
        LlamaProxy::start(LlamaServer::start("SmolVLM-256M-Instruct", &["--mmproj", &projector]).await).await;
    let config = section("model", &vision.address, 1024)
        + "[analysis]\nmax_frames = 2\nmin_chunk_seconds = 1\nmax_split_depth = 0";
    let CalculatorRecording { service, states, .. } = &CalculatorRecording::record(&config).await;
    let queries =
        ["What number does the calculator show?", "What is the result?", "What does the new window say?"];
    for (state, query) in states[1..].iter().zip(queries) {
        let question = json!({"query": query, "start": state.caused_at - 0.1, "end": state.seen_at});
        let report = service.analyze(question.clone()).await;
        println!(
            "\n> {query} ({}, at {:.1} s)\n{}\n{:#}",
            state.name, state.caused_at, report["answer"], report["observations"]
        );
        assert_eq!(report["state"], "completed", "{report:#}");
        let calls = vision.requests().len();
        for _ in 0..2 {
            assert_eq!(service.analyze(question.clone()).await["answer"], report["answer"]);
        }
        assert_eq!(vision.requests().len(), calls);
    }
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn a_step_on_a_full_screen_adds_at_most_1500_tokens_by_a_real_tokeniser() {
    let host = MockHost::start(|request| {
        let results = request.tool_results();
        let id = results.last().map(|it| &it.pointer("/then/result").unwrap_or(it)["observation_id"]);
        match results.len() {
            _ if !request.is_for_a_task() => Reply::Text("It is done."),
            0 => Reply::Call("eyes_screen", json!({"depth": "vlm"})),
            1 => Reply::Call("eyes_screen", json!({"depth": "ocr"})),
            2 => Reply::Call("keyboard_press", json!({"observation_id": id, "keys": "enter"})),
            3 => Reply::Call(
                "pointer",
                json!({"action": "scroll", "observation_id": id, "x": 300, "y": 300, "amount": -3}),
            ),
            _ => Reply::Text("Done."),
        }
    })
    .await;
    let display = Display::start("1920x1080", None);
    let listing = "for page in 1 2; do ls -l --time-style=+%F /usr/bin | sed -n ${page}00,+46p; echo Page $page; read _; done";
    let _window = display.run_in_terminal_of("150x48+0+0", &["sh", "-c", listing]);
    let config = host.config() + "pointing = 'thousandths'";
    let service =
        Service::start_with(&display.source(), &config, &[("AFTERIMAGE_CONTROL__MODE", "auto")]).await;
    service.wait_for_frames(2).await;
    service.tool("wait_for", json!({"text": "Page 1", "seconds": 120})).await;
    service.wait_for_task(&service.create_task("Read the listing").await, "result").await;

    // This tokeniser takes digits singly, as Qwen's does, and has a third of its vocabulary.
    let llama = LlamaServer::start("SmolLM2-135M-Instruct", &[]).await;
    let requests = Vec::from_iter(host.requests().into_iter().filter(ChatRequest::is_for_a_task));
    assert_eq!(requests.len(), 5);
    for pair in requests.windows(2) {
        let added =
            ChatRequest(json!({"messages": pair[1].messages().strip_prefix(pair[0].messages()).unwrap()}));
        assert!(added.tool_results()[0]["error"].is_null(), "{}", added.text());
        let call = &added.messages()[0]["tool_calls"][0]["function"];
        let pictures =
            added.images().concat().into_iter().map(|bytes| image::load_from_memory(&bytes).unwrap());
        let in_pictures: u32 = pictures.map(|it| it.width().div_ceil(32) * it.height().div_ceil(32)).sum();
        let in_text = llama.count_tokens(&format!("{call}\n{}", added.text())).await;
        println!("{}: {in_text} tokens of text and {in_pictures} of pictures", call["name"]);
        assert!(in_text + in_pictures as usize + TEMPLATE_TOKENS <= 1500, "{}", added.text());
    }
}
