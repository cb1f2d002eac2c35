//! Replay as an [`EvidenceSequence`]: endpoint, overview, detail; or one final result.

use base::evidence::{Delivery, Evidence, EvidenceSequence, LIFETIME, Progress, SequenceEnded};
use capture::ReplayError;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::examination::Examination;
use super::report::Stage;

/// Crops in one result.
const MOST_MOMENTS: usize = 8;
const MOST_STAGES: usize = 3;

pub struct Stages {
    prepared: mpsc::Receiver<Result<Stage, ReplayError>>,
    has_next: bool,
    expires: Instant,
    /// Over once capture is paused, even if it has resumed since: the ring is then another.
    period: CancellationToken,
    producer: JoinHandle<()>,
    stop: DropGuard,
}

impl Stages {
    pub fn start(
        examination: Examination,
        period: CancellationToken,
        delivery: Delivery,
        progress: Progress,
    ) -> Self {
        let (sender, prepared) = mpsc::channel(MOST_STAGES);
        let (cancel, expires) = (examination.cancel.clone(), Instant::now() + LIFETIME);
        let stop = cancel.clone().drop_guard();
        let producer = tokio::spawn(async move {
            let mut producing = std::pin::pin!(produce(examination, delivery, &progress, &sender));
            let produced = tokio::select! {
                produced = &mut producing => produced,
                () = sleep_until(expires) => {
                    cancel.cancel();
                    producing.await
                }
            };
            if let Err(error) = produced {
                let _ = sender.try_send(Err(error));
            }
        });
        Self { prepared, has_next: true, expires, period, producer, stop }
    }
}

/// Never waits for the reader: the channel has room for every stage.
async fn produce(
    mut examination: Examination,
    delivery: Delivery,
    progress: &Progress,
    stages: &mpsc::Sender<Result<Stage, ReplayError>>,
) -> Result<(), ReplayError> {
    let send = |stage| stages.try_send(Ok(stage)).map_err(|_| ReplayError::Interrupted);
    if delivery == Delivery::Final {
        return send(Stage::Final(examination.complete(MOST_MOMENTS, progress).await?));
    }
    let endpoints = examination.endpoints().await?;
    send(Stage::Endpoint { coverage: examination.coverage.clone(), endpoints: endpoints.clone() })?;

    let developed = examination.develop(endpoints, MOST_MOMENTS).await?;
    if developed.findings.is_empty() {
        return send(Stage::StillOverview(examination.read(developed, progress).await?));
    }
    let (coverage, stills) = (examination.coverage.clone(), developed.stills.clone());
    if !stills.is_empty() {
        send(Stage::Overview { coverage, mosaic: examination.mosaic(stills.clone()).await?, stills })?;
    }
    send(Stage::Detail(examination.read(developed, progress).await?))
}

impl EvidenceSequence for Stages {
    fn has_next(&self) -> bool {
        self.has_next
    }

    fn advance(&mut self) -> BoxFuture<'_, Result<Evidence, SequenceEnded>> {
        async {
            let stage = tokio::select! {
                biased;
                () = self.period.cancelled() => Err(ReplayError::Paused),
                () = sleep_until(self.expires) => Err(ReplayError::Expired),
                stage = self.prepared.recv() => stage.unwrap_or(Err(ReplayError::Interrupted)),
            };
            self.has_next = stage.as_ref().is_ok_and(Stage::has_next);
            stage.map(Stage::into_evidence).map_err(|error| SequenceEnded(error.to_string()))
        }
        .boxed()
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, ()> {
        drop(self.stop);
        self.producer.map(drop).boxed()
    }
}
