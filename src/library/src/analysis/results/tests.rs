//! Tests the result store on a real database, with times that are passed in explicitly.

use base::clock::Timestamp;
use protocol::{FailureClass, Millis};
use tempfile::TempDir;

use super::lease::LEASE_DURATION;
use super::*;
use crate::analysis::question::{Modality, Question};
use crate::recording::interval::tests::ms;

async fn open_results(folder: &TempDir, max_evidence_bytes: u64) -> ResultStore {
    let store = Store::open(folder.path()).unwrap();
    let recording =
        "INSERT OR IGNORE INTO recordings (id, name, origin, started) VALUES ('r', '', 'import', 0)";
    store.transact(|db| db.execute(recording, [])).await.unwrap();
    ResultStore::open(store, max_evidence_bytes).await.unwrap()
}

fn request(start: i64, end: i64) -> LeaseRequest {
    let question = Question::new(&"r".into(), "Any error?", Modality::Video).unwrap();
    LeaseRequest {
        question,
        within: ms(start, end),
        asked_at: Timestamp::now(),
        retry_permanent: false,
        min_split_length: Millis(8),
    }
}

async fn grant(results: &ResultStore, request: LeaseRequest, now: Timestamp) -> Lease {
    let Claim::Granted(lease) = results.claim(request, now).await.unwrap() else { panic!("not granted") };
    lease
}

fn success(texts: &[&str]) -> ChunkOutcome {
    let finding = |text: &&str| {
        let evidence = Some(EncodedImage { format: ImageFormat::Jpeg, bytes: text.to_string().into() });
        Finding { interval: ms(1, 2), summary: text.to_string(), confidence: None, evidence }
    };
    ChunkOutcome {
        summary: Some("Fine".into()),
        findings: texts.iter().map(finding).collect(),
        ..ChunkOutcome::default()
    }
}

fn failure(class: FailureClass, is_split: bool) -> ChunkOutcome {
    let failure = Some(ChunkError { class, message: String::new(), is_split });
    ChunkOutcome { failure, ..ChunkOutcome::default() }
}

#[tokio::test]
async fn a_lease_keeps_others_off_while_it_is_renewed_and_is_reclaimed_when_it_lapses() {
    let folder = tempfile::tempdir().unwrap();
    let now = Timestamp::default();
    let results = open_results(&folder, 1000).await;
    let first = grant(&results, request(0, 10), now).await;
    assert!(first.renew(now + LEASE_DURATION / 2).await.unwrap());
    assert!(matches!(results.claim(request(0, 10), now + LEASE_DURATION).await.unwrap(), Claim::Held(_)));
    assert_eq!(grant(&results, request(5, 20), now + LEASE_DURATION).await.interval, ms(10, 20));

    let second = grant(&results, request(0, 10), now + 2 * LEASE_DURATION).await;
    assert!(!first.renew(now + 2 * LEASE_DURATION).await.unwrap());
    assert!(!first.end(success(&["late"])).await.unwrap());
    assert!(second.end(success(&["kept", "kept"])).await.unwrap());
    let observations = results.observations(&"r".into(), None, Interval::ALL).await.unwrap();
    assert_eq!(observations.iter().map(|it| &*it.summary).collect::<Vec<_>>(), ["kept"]);
    assert!(matches!(results.claim(request(0, 10), now + 3 * LEASE_DURATION).await.unwrap(), Claim::Done));
}

#[tokio::test]
async fn a_failure_is_tried_again_by_the_next_question_and_a_permanent_one_only_on_demand() {
    let folder = tempfile::tempdir().unwrap();
    let now = Timestamp::now();
    let results = open_results(&folder, 1000).await;
    let early = |request| LeaseRequest { asked_at: Timestamp::default(), ..request };
    let late = |request| LeaseRequest { asked_at: Timestamp::now() + LEASE_DURATION, ..request };
    let is_done = async |request| matches!(results.claim(request, now).await.unwrap(), Claim::Done);

    grant(&results, request(0, 10), now).await.end(failure(FailureClass::Outage, false)).await.unwrap();
    assert!(is_done(early(request(0, 10))).await, "whoever waited for it does not repeat it");
    let lease = grant(&results, late(request(0, 10)), now).await;
    lease.end(failure(FailureClass::BadRequest, false)).await.unwrap();
    assert!(is_done(late(request(0, 10))).await);
    let retried = grant(&results, LeaseRequest { retry_permanent: true, ..late(request(0, 10)) }, now).await;

    retried.end(failure(FailureClass::Timeout, true)).await.unwrap();
    let claim = results.claim(late(request(0, 10)), now).await.unwrap();
    assert!(matches!(claim, Claim::Split(part) if part == ms(0, 10)));
}

#[tokio::test]
async fn a_dropped_lease_wakes_whoever_waits_and_is_theirs_to_take() {
    let folder = tempfile::tempdir().unwrap();
    let now = Timestamp::now();
    let results = open_results(&folder, 1000).await;
    let waiting = request(0, 10);
    let mut releases = results.subscribe_releases();
    drop(grant(&results, request(0, 10), now).await);
    releases.changed().await.unwrap();
    assert_eq!(grant(&results, waiting, now).await.interval, ms(0, 10));
}

#[tokio::test]
async fn past_their_limit_the_oldest_images_go_and_their_observations_stay() {
    let folder = tempfile::tempdir().unwrap();
    let results = open_results(&folder, 12).await;
    let lease = grant(&results, request(0, 10), Timestamp::now()).await;
    lease.end(success(&["first", "second", "third"])).await.unwrap();
    let mut kept = Vec::new();
    for Observation { id, summary, image_url, .. } in
        results.observations(&"r".into(), None, Interval::ALL).await.unwrap()
    {
        let image = results.evidence("r".into(), id).await.unwrap();
        assert_eq!(image.is_some(), image_url.is_some());
        kept.push((summary.clone(), image.is_some_and(|image| image.bytes == summary)));
    }
    kept.sort();
    assert_eq!(kept, [("first".into(), false), ("second".into(), true), ("third".into(), true)]);
}
