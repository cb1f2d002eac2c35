//! Switches the screen reader, and keeps it and the voice in step with the settings.

use std::sync::Arc;

use protocol::ReaderStatus;
use screen::eyes::EyesError;
use speech::Tts;

use crate::{App, AppError, supervisor};

pub(crate) fn start(app: &Arc<App>, tts: Arc<Tts>) {
    tts.set_rate(app.settings.config().speech.rate);
    app.settings.subscribe(&["speech.rate"], move |config| tts.set_rate(config.speech.rate));
    let reader = Arc::clone(&app.reader);
    app.settings.subscribe(&["reader"], move |config| reader.configure(config.reader.clone()));
    supervisor::spawn("the screen reader", &app.reader, |reader| async move { reader.run().await });
}

impl App {
    pub fn reader_status(&self) -> ReaderStatus {
        ReaderStatus { enabled: self.reader.is_on(), rate: self.settings.config().speech.rate }
    }

    /// The change is stored, so it outlasts a restart.
    pub async fn set_reader(
        &self,
        enabled: Option<bool>,
        rate: Option<u16>,
    ) -> Result<ReaderStatus, AppError> {
        if enabled == Some(true) && !self.eyes.is_enabled {
            return Err(EyesError::Disabled.into());
        }
        let changes = [("reader.enabled", enabled.map(Into::into)), ("speech.rate", rate.map(Into::into))];
        let changes = Vec::from_iter(changes.into_iter().filter_map(|(key, value)| Some((key, value?))));
        if !changes.is_empty() {
            self.settings.change(changes).await?;
        }
        Ok(self.reader_status())
    }
}
