//! What the screen reader reports.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word_enum;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SelectedItem {
    /// What is highlighted, without the signs that only draw a menu.
    pub text: String,
    /// The name of the setting or the field that holds `text`.
    pub label: Option<String>,
    /// The value beside `text`.
    pub value: Option<String>,
    pub state: Option<CheckState>,
    /// This is absent where the list may have rows out of view.
    pub position: Option<ListPosition>,
}

word_enum! {
    #[derive(ToSchema)]
    pub enum CheckState { Checked, Unchecked }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ListPosition {
    /// The first row is 1.
    pub index: usize,
    pub count: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ReaderStatus {
    pub enabled: bool,
    /// In words a minute.
    pub rate: u16,
}

word_enum! {
    #[derive(ToSchema)]
    pub enum ReaderRequest { Repeat, Spell, ReadAll, Silence }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReaderChange {
    pub enabled: Option<bool>,
    pub rate: Option<u16>,
    pub action: Option<ReaderRequest>,
}
