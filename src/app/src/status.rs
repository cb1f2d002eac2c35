//! Gathers the status of every component.

use devices::Peripheral;
use protocol::status::{Parts, ReplayState, ReplayStatus, Status};

use crate::access::token;
use crate::{App, data_partition};

impl App {
    pub async fn status(&self) -> Status {
        let paused = self.pause.is_paused();
        let parts = Parts {
            replay: ReplayStatus {
                state: if paused { ReplayState::Paused } else { ReplayState::Ready },
                snapshots: self.replay.capture.permits_in_use(),
            },
            ocr: self.ocr.status(),
            eyes: self.eyes_overview(),
            companion: self.companion.status(),
            model: self.models.status(),
            embeddings: self.memory.search.embedder.status(),
            chat: self.foreground.status(),
            voice: self.foreground.voice_status(),
            tasks: self.tasks.status(),
            recordings: self.recordings.status().await,
            analysis: self.analyzer.status(),
            vault: self.vault.status(),
            store: self.store.status(),
            memory: Some(self.ram.status()),
            access: token::status(&self.settings.config()),
            language: self.language_fault.clone(),
            data_partition: data_partition::status(),
            microphone: self.peripherals.status(Peripheral::Microphone),
            speaker: self.peripherals.status(Peripheral::Speaker),
            button: self.peripherals.status(Peripheral::Button),
            light: self.peripherals.status(Peripheral::Light),
            keyboard: self.peripherals.status(Peripheral::Keyboard),
            pointer: self.peripherals.status(Peripheral::Pointer),
            power: self.power.status(),
        };
        let screens = self.replay.capture.status();
        Status {
            version: env!("CARGO_PKG_VERSION").into(),
            paused,
            erasure: self.erasure.to_string(),
            screens,
            parts,
        }
    }
}
