//! Recordings, as the events show them.

use utoipa::ToSchema;

use crate::word_enum;

word_enum! {
    #[derive(ToSchema)]
    pub enum RecordingState { Recording, Importing, Ended, Deleted }
}
