//! The blackboard on a real database, with the time given by hand.

use base::clock::Timestamp;
use models::FailureClass;
use tempfile::TempDir;

use super::lease::TERM;
use super::*;
use crate::analysis::question::{Modality, Question};
use crate::recording::Millis;
use crate::recording::interval::tests::ms;

async fn board_in(folder: &TempDir, most_evidence_bytes: u64) -> Board {
    let store = Store::open(folder.path()).unwrap();
    let recording =
        "INSERT OR IGNORE INTO recordings (id, name, origin, started) VALUES ('r', '', 'import', 0)";
    store.transact(|db| db.execute(recording, [])).await.unwrap();
    Board::open(store, most_evidence_bytes).await.unwrap()
}

fn bid(start: i64, end: i64) -> Bid {
    let question = Question::new("r", "Any error?", Modality::Video).unwrap();
    Bid {
        question,
        within: ms(start, end),
        asked_at: Timestamp::now(),
        insists: false,
        divisible_from: Millis(8),
    }
}

async fn grant(board: &Board, bid: Bid, now: Timestamp) -> Lease {
    let Claim::Granted(lease) = board.claim(bid, now).await.unwrap() else { panic!("not granted") };
    lease
}

fn success(texts: &[&str]) -> Outcome {
    let finding = |text: &&str| {
        let evidence = Some(Encoded { format: Format::Jpeg, bytes: text.to_string().into() });
        Finding { interval: ms(1, 2), summary: text.to_string(), confidence: None, evidence }
    };
    Outcome {
        summary: Some("Fine".into()),
        findings: texts.iter().map(finding).collect(),
        ..Outcome::default()
    }
}

fn failure(class: FailureClass, is_split: bool) -> Outcome {
    Outcome { failure: Some(Failure { class, message: String::new(), is_split }), ..Outcome::default() }
}

#[tokio::test]
async fn a_lease_keeps_others_off_while_it_is_renewed_and_is_reclaimed_when_it_lapses() {
    let (folder, now) = (tempfile::tempdir().unwrap(), Timestamp::default());
    let board = board_in(&folder, 1000).await;
    let first = grant(&board, bid(0, 10), now).await;
    assert!(first.renew(now + TERM / 2).await.unwrap());
    assert!(matches!(board.claim(bid(0, 10), now + TERM).await.unwrap(), Claim::Held(_)));
    assert_eq!(grant(&board, bid(5, 20), now + TERM).await.interval, ms(10, 20));

    let second = grant(&board, bid(0, 10), now + 2 * TERM).await;
    assert!(!first.renew(now + 2 * TERM).await.unwrap());
    assert!(!first.end(success(&["late"])).await.unwrap());
    assert!(second.end(success(&["kept", "kept"])).await.unwrap());
    let observations = board.observations("r", None, Interval::ALL).await.unwrap();
    assert_eq!(observations.iter().map(|seen| &*seen.summary).collect::<Vec<_>>(), ["kept"]);
    assert!(matches!(board.claim(bid(0, 10), now + 3 * TERM).await.unwrap(), Claim::Settled));
}

#[tokio::test]
async fn a_failure_is_tried_again_by_the_next_question_and_a_permanent_one_only_on_demand() {
    let (folder, now) = (tempfile::tempdir().unwrap(), Timestamp::now());
    let board = board_in(&folder, 1000).await;
    let early = |bid| Bid { asked_at: Timestamp::default(), ..bid };
    let late = |bid| Bid { asked_at: Timestamp::now() + TERM, ..bid };
    let is_settled = async |bid| matches!(board.claim(bid, now).await.unwrap(), Claim::Settled);

    grant(&board, bid(0, 10), now).await.end(failure(FailureClass::Outage, false)).await.unwrap();
    assert!(is_settled(early(bid(0, 10))).await, "whoever waited for it does not repeat it");
    grant(&board, late(bid(0, 10)), now).await.end(failure(FailureClass::BadRequest, false)).await.unwrap();
    assert!(is_settled(late(bid(0, 10))).await);
    let insisted = grant(&board, Bid { insists: true, ..late(bid(0, 10)) }, now).await;

    insisted.end(failure(FailureClass::Timeout, true)).await.unwrap();
    assert!(
        matches!(board.claim(late(bid(0, 10)), now).await.unwrap(), Claim::Split(part) if part == ms(0, 10))
    );
}

#[tokio::test]
async fn a_dropped_lease_wakes_whoever_waits_and_is_theirs_to_take() {
    let (folder, now) = (tempfile::tempdir().unwrap(), Timestamp::now());
    let board = board_in(&folder, 1000).await;
    let (waiting, mut releases) = (bid(0, 10), board.releases());
    drop(grant(&board, bid(0, 10), now).await);
    releases.changed().await.unwrap();
    assert_eq!(grant(&board, waiting, now).await.interval, ms(0, 10));
}

#[tokio::test]
async fn past_their_limit_the_oldest_pictures_go_and_their_observations_stay() {
    let folder = tempfile::tempdir().unwrap();
    let board = board_in(&folder, 12).await;
    grant(&board, bid(0, 10), Timestamp::now())
        .await
        .end(success(&["first", "second", "third"]))
        .await
        .unwrap();
    let mut kept = Vec::new();
    for Observation { id, summary, image_url, .. } in
        board.observations("r", None, Interval::ALL).await.unwrap()
    {
        let picture = board.evidence("r".into(), id).await.unwrap();
        assert_eq!(picture.is_some(), image_url.is_some());
        kept.push((summary.clone(), picture.is_some_and(|picture| picture.bytes == summary)));
    }
    kept.sort();
    assert_eq!(kept, [("first".into(), false), ("second".into(), true), ("third".into(), true)]);
}
