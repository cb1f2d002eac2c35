//! Tests backup and restore, and the refusal of `update` outside the box's image.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use reqwest::Method;
use serde_json::json;

use crate::support::host::{MockHost, Reply};
use crate::support::recordings::VideoFile;
use crate::support::service::{Service, reply};
use crate::support::until;

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

async fn backup_of(service: &Service) -> Vec<u8> {
    let response = service.request(Method::POST, "/api/backup").send().await.unwrap();
    response.error_for_status().unwrap().bytes().await.unwrap().into()
}

/// Unpacks the backup, runs a shell command on its files, and packs it again with new checksums.
fn altered(backup: &[u8], change: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.tar"), backup).unwrap();
    let script = format!(
        "tar -xf old.tar && sha256sum --quiet -c SHA256SUMS && {change} && sha256sum *.db *.toml >SHA256SUMS \
         && tar -c afterimage-backup.json *.db *.toml SHA256SUMS"
    );
    let packed = Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap();
    assert!(packed.status.success(), "{}", String::from_utf8_lossy(&packed.stderr));
    packed.stdout
}

#[tokio::test]
async fn a_backup_moves_to_another_box_which_keeps_its_token_clips_and_pause() {
    let old = Service::start("none", "").await;
    let mut new = Service::start("none", "").await;
    old.run(&["memory", "save", "The printer is on floor two"]).await;
    let settings = "[replay]\nseconds = 90\n[http]\ntoken = 'the-token-of-the-old-box'\n";
    fs::write(old.path("data/settings.toml"), settings).unwrap();
    for (service, clip) in [(&old, "old.mp4"), (&new, "new.mp4")] {
        fs::create_dir_all(service.path("data/clips")).unwrap();
        fs::write(service.path("data/clips").join(clip), clip).unwrap();
    }
    let made = old.run(&["backup", "--output", "box.tar"]).await;
    assert_eq!(printed(&made), "box.tar\n");
    let file = old.path("box.tar");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "it holds secrets");

    new.run(&["memory", "save", "To be replaced"]).await;
    new.run(&["pause"]).await;
    let unconfirmed = new.run(&["backup", "restore", file.to_str().unwrap()]).await;
    assert!(
        !unconfirmed.status.success() && printed(&unconfirmed).contains("--yes"),
        "{}",
        printed(&unconfirmed)
    );
    let token = new.token.clone();
    let restored = new.run(&["backup", "restore", "--yes", file.to_str().unwrap()]).await;
    assert!(printed(&restored).starts_with("Restored"), "{}", printed(&restored));

    new.crash_and_restart().await;
    let memories = printed(&new.run(&["memory"]).await);
    assert!(memories.contains("floor two") && !memories.contains("replaced"), "{memories}");
    assert!(fs::read_to_string(new.path("data/settings.toml")).unwrap().contains("seconds = 90"));
    assert_eq!((&new.token, &new.status().await["paused"]), (&token, &json!(true)));
    assert_eq!(new.get("/api/clips").await.1["clips"].as_array().unwrap().len(), 2);
}

/// Runs `afterimage backup` with words that restart the service, and returns what it printed.
async fn run_and_reconnect(service: &mut Service, words: &[&str]) -> String {
    let printed = service.output(&[&["backup"], words].concat()).await;
    service.connect().await;
    printed
}

const RESTORE: &[&str] = &["restore", "--yes", "box.tar"];

#[tokio::test]
async fn even_two_restores_can_be_undone_with_documents_and_video() {
    let mut service = Service::start("none", "").await;
    assert_eq!(service.post("/api/restore/undo", json!({})).await.0, 404);
    service.output(&["backup", "--output", "box.tar"]).await;
    service.output(&["memory", "save", "Saved since"]).await;
    let upload = service.request(Method::POST, "/api/vault?name=rent.txt").body("The rent is due on Friday.");
    let document = format!("/api/vault/{}/file", reply(upload).await.1["id"]);
    let video = service.import(&VideoFile::draw("short.mp4", 2, "null", "")).await;
    let imported = service.wait_for_recording(&video, "its end", |it| it["state"] == "ended").await;

    for _ in 0..2 {
        run_and_reconnect(&mut service, RESTORE).await;
    }
    assert_eq!(service.fetch(&document).await.status(), 404);
    assert_eq!(service.output(&["backup", "replaced"]).await.lines().count(), 2);

    run_and_reconnect(&mut service, &["undo", "1"]).await;
    assert!(service.output(&["memory"]).await.contains("Saved since"));
    assert_eq!(service.fetch(&document).await.text().await.unwrap(), "The rent is due on Friday.");
    assert_eq!(service.recording(&video).await, imported);

    run_and_reconnect(&mut service, &["undo"]).await;
    assert!(
        !service.output(&["memory"]).await.contains("Saved since") && service.has_stored("due on Friday")
    );
    service.output(&["backup", "discard", "--yes"]).await;
    assert!(!service.has_stored("due on Friday") && !service.has_stored("Saved since"));
    assert_eq!(service.get("/api/restore").await.1, json!({"replaced": [], "bytes": 0}));
}

#[tokio::test]
async fn what_is_set_aside_goes_when_its_time_is_forgotten_or_up() {
    let mut service = Service::start("none", "").await;
    service.output(&["backup", "--output", "box.tar"]).await;
    service.output(&["memory", "save", "Forgotten with its time"]).await;
    run_and_reconnect(&mut service, RESTORE).await;
    let forgotten = service.post("/api/eyes/forget", json!({"when": "last hour"})).await.1;
    assert!(forgotten["forgotten"]["replaced"] == 1 && !service.has_stored("Forgotten with"), "{forgotten}");

    service.output(&["memory", "save", "Kept for a week"]).await;
    run_and_reconnect(&mut service, RESTORE).await;
    let file = service.path("data/replaced/1/record.json");
    let mut record: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    record["time"] = json!("2020-01-01T00:00:00Z");
    fs::write(file, record.to_string()).unwrap();
    service.restart().await;
    until("its expiry", async || (!service.path("data/replaced/1").exists()).then_some(())).await;
}

#[tokio::test]
async fn what_is_set_aside_loses_a_secret_and_goes_only_for_a_text_that_it_holds() {
    let host = MockHost::start(|request| match request.last_result() {
        None if request.is_for_a_task() => {
            Reply::Call("keyboard_type", json!({"observation_id": "", "text": "Hazel-77", "secret": true}))
        }
        _ => Reply::Text("Done."),
    })
    .await;
    let mut service = Service::start("none", &host.config()).await;
    service.output(&["backup", "--output", "box.tar"]).await;
    service.output(&["memory", "save", "Zanzibar takes Hazel-77"]).await;
    run_and_reconnect(&mut service, RESTORE).await;

    service.create_task("Sign in").await;
    until("the secret to go", async || (!service.has_stored("Hazel-77")).then_some(())).await;
    for (text, dry_run, states) in [("Timbuktu", false, 0), ("zanzibar", true, 1), ("zanzibar", false, 1)] {
        assert!(service.has_stored("Zanzibar takes [secret]"));
        let forget = async || {
            let (status, reply) =
                service.post("/api/eyes/forget", json!({"text": text, "dry_run": dry_run})).await;
            (status != 409).then_some(reply)
        };
        assert_eq!(until("the task to end", forget).await["forgotten"]["replaced"], states);
    }
    assert!(!service.has_stored("Zanzibar"));
}

#[tokio::test]
async fn a_backup_holds_no_token_and_its_restore_loosens_nothing() {
    let mut service = Service::start("none", "").await;
    service.output(&["settings", "set", "timeline.enabled=true", "control.mode=auto"]).await;
    let read_only = service.post("/api/tokens/read-only", json!({})).await.1["token"].take();
    service.output(&["backup", "--output", "box.tar"]).await;
    let backup = String::from_utf8_lossy(&fs::read(service.path("box.tar")).unwrap()).into_owned();
    assert!(!backup.contains(read_only.as_str().unwrap()) && !backup.contains(&service.token));

    service.output(&["settings", "unset", "timeline.enabled", "control.mode"]).await;
    let printed = run_and_reconnect(&mut service, RESTORE).await;
    assert!(printed.contains("control.mode, timeline.enabled"), "{printed}");
    assert_eq!(service.get("/api/eyes").await.1["timeline"]["state"], "off");
}

#[tokio::test]
async fn an_invalid_backup_changes_nothing() {
    let service = Service::start("none", "").await;
    fs::write(service.path("data/settings.toml"), "[replay]\nseconds = 90\n").unwrap();
    let backup = backup_of(&service).await;
    service.run(&["memory", "save", "Saved since"]).await;
    let overwrite =
        |at: u32| format!("yes | dd of=afterimage.db bs=1 seek={at} count=600 conv=notrunc status=none");
    for (tar, reason) in [
        (Vec::new(), "not a file that `afterimage backup` made"),
        (backup[..backup.len() / 2].to_vec(), "cut short"),
        (altered(&backup, &overwrite(0)), "database is damaged"),
        (altered(&backup, &overwrite(4096)), "database is damaged"),
        (altered(&backup, ": >afterimage.db"), "no database"),
        (altered(&backup, "echo 'later = 1' >>settings.toml"), "later"),
        (altered(&backup, "touch other.toml"), "other.toml"),
        (altered(&backup, "sed -i 's/\"format\":1/\"format\":2/' *.json"), "a newer release"),
    ] {
        let (status, reply) = reply(service.request(Method::POST, "/api/restore").body(tar)).await;
        assert_eq!((status.as_u16(), &reply["error"]["code"]), (400, &json!("bad_backup")), "{reply}");
        assert!(reply["error"]["message"].as_str().unwrap().contains(reason), "{reply}");
    }
    assert!(printed(&service.run(&["memory"]).await).contains("Saved since"));
    assert!(!service.path("data/restore.partial").exists() && !service.path("data/restore.ready").exists());
}

#[tokio::test]
async fn a_restore_that_a_power_cut_left_half_moved_in_is_finished() {
    let mut service = Service::start("none", "").await;
    service.run(&["memory", "save", "Already moved in"]).await;
    fs::create_dir_all(service.path("data/restore.ready/clips")).unwrap();
    fs::write(service.path("data/restore.ready/settings.toml"), "screen = [{ name = 'restored' }]").unwrap();

    service.crash_and_restart().await;
    assert_eq!(service.status().await["screens"][0]["name"], "restored");
    assert!(printed(&service.run(&["memory"]).await).contains("Already moved in"));
    assert!(!service.path("data/restore.ready").exists());
}

#[tokio::test]
async fn no_task_of_a_backup_is_resumed() {
    let host = MockHost::start(|_| Reply::Hang).await;
    let mut service = Service::start("none", &host.config()).await;
    let tasks = [service.create_task("Format the disk").await, service.create_task("Then reboot").await];
    let backup = backup_of(&service).await;
    assert_eq!(reply(service.request(Method::POST, "/api/restore").body(backup)).await.0, 200);

    service.crash_and_restart().await;
    for task in tasks {
        let state = service.get(&task).await.1["state"].take();
        assert!(state == "cancelled" || state == "failed", "{state}");
    }
}

#[tokio::test]
async fn outside_the_image_an_update_is_refused_with_instructions() {
    let service = Service::start("none", "").await;
    assert_eq!(service.get("/api/update").await.1["state"], "unsupported");
    assert_eq!(service.post("/api/update", json!("bundle")).await.0, 409);
    let refused = service.run(&["update", "config.toml"]).await;
    assert!(!refused.status.success() && printed(&refused).contains("package"), "{}", printed(&refused));
}
