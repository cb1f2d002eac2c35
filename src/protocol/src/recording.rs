//! Recordings, as the events show them.

use utoipa::ToSchema;

use crate::words::words;

words! {
    #[derive(ToSchema)]
    pub enum RecordingState { Recording, Importing, Ended, Deleted }
}
