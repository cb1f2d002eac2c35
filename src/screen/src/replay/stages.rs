//! Delivers a replay as an [`EvidenceSequence`]: endpoint, overview and detail, or one final result.

use std::sync::Arc;

use base::evidence::{
    DeliveryMode, EvidenceSequence, MAX_SEQUENCE_LIFETIME, ProgressReporter, SequenceError, ToolOutput,
};
use base::privacy::CaptureEpoch;
use capture::CaptureError;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::DropGuard;

use super::job::ReplayJob;
use super::moments::Question;
use super::plan::Framing;
use super::report::ReplayStage;
use super::survey::Limits;

/// The text of these is at most about 2,000 tokens, and in stages half of that. Only the best get pictures.
const FINAL_LIMITS: Limits = Limits { moments: 14, bytes_per_moment: 600, has_pictures: true };
const STAGED_LIMITS: Limits = Limits { moments: 6, bytes_per_moment: 300, has_pictures: true };
const MAX_STAGES: usize = 3;

pub struct ReplayStages {
    prepared: mpsc::Receiver<Result<ReplayStage, CaptureError>>,
    has_next: bool,
    expires: Instant,
    /// This token stays cancelled after a pause, even if capture has resumed: the ring was wiped.
    epoch: CaptureEpoch,
    producer: JoinHandle<()>,
    stop: DropGuard,
}

impl ReplayStages {
    pub fn start(
        job: ReplayJob,
        question: Question,
        epoch: CaptureEpoch,
        delivery: DeliveryMode,
        progress: ProgressReporter,
    ) -> Self {
        let (sender, prepared) = mpsc::channel(MAX_STAGES);
        let cancel = job.cancel.clone();
        let expires = Instant::now() + MAX_SEQUENCE_LIFETIME;
        let stop = cancel.clone().drop_guard();
        let producer = tokio::spawn(async move {
            let mut producing = std::pin::pin!(produce(job, question, delivery, &progress, &sender));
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
        Self { prepared, has_next: true, expires, epoch, producer, stop }
    }
}

/// Produces the stages. Never waits for the reader: the channel has room for every stage.
async fn produce(
    mut job: ReplayJob,
    question: Question,
    delivery: DeliveryMode,
    progress: &ProgressReporter,
    stages: &mpsc::Sender<Result<ReplayStage, CaptureError>>,
) -> Result<(), CaptureError> {
    let send = |stage| stages.try_send(Ok(stage)).map_err(|_| CaptureError::Interrupted);
    let mut last_frames = Vec::new();
    if delivery == DeliveryMode::Progressive {
        last_frames = job.last_frames().await?;
        send(ReplayStage::Endpoint { coverage: job.coverage.clone(), last_frames: last_frames.clone() })?;
    }
    progress.report("Looking through the recording");
    let limits = if delivery == DeliveryMode::Final { FINAL_LIMITS } else { STAGED_LIMITS };
    let framing = if question.time.is_some() { Framing::Requested } else { Framing::WhereNeeded };
    let findings = job.find(question, limits, None).await?;
    let rendered = job.render(findings, framing, last_frames).await?;
    if delivery == DeliveryMode::Final {
        return send(ReplayStage::Final(rendered));
    }
    if rendered.findings.moments.is_empty() {
        return send(ReplayStage::NoChangeOverview(rendered));
    }
    let rendered = Arc::new(rendered);
    send(ReplayStage::Overview(Arc::clone(&rendered)))?;
    send(ReplayStage::Detail(rendered))
}

impl EvidenceSequence for ReplayStages {
    fn has_next(&self) -> bool {
        self.has_next
    }

    fn advance(&mut self) -> BoxFuture<'_, Result<ToolOutput, SequenceError>> {
        async {
            let stage = tokio::select! {
                biased;
                () = self.epoch.cancelled() => Err(CaptureError::Paused),
                () = sleep_until(self.expires) => Err(CaptureError::Expired),
                stage = self.prepared.recv() => stage.unwrap_or(Err(CaptureError::Interrupted)),
            };
            self.has_next = stage.as_ref().is_ok_and(ReplayStage::has_next);
            stage.map(ReplayStage::into_output).map_err(|error| SequenceError::Failed(error.into()))
        }
        .boxed()
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, ()> {
        drop(self.stop);
        self.producer.map(drop).boxed()
    }
}
