//! The status of the peripherals, memory and storage.

use serde::{Deserialize, Serialize};

use crate::word_enum;

word_enum! {
    pub enum DeviceState {
        /// The device has not been probed yet.
        Starting,
        Ready,
        /// The device is turned off in the configuration.
        Off,
        /// This kind of machine has no such device, as a PC has no GPIO header. That is no fault.
        Absent,
        NoDevice,
        NoPermission,
        /// Another program holds the device.
        Busy,
        /// The device exists but cannot do what is asked: it has no such line, or no usable sample format.
        Unsupported,
        /// The device is open but transfers no data.
        Stalled,
        /// No computer has configured the USB gadget, or the server that takes input does not answer.
        NoHost,
        HostAsleep,
        Failed,
    }
    /// The state in which `board/image/mount-data` found the data partition at this boot.
    pub enum DataPartition {
        Ready,
        Repaired,
        /// The partition was blank, and has been formatted.
        Remade,
        /// The partition could not be mounted, so it is left alone and the data is in RAM.
        Volatile,
    }
    pub enum MemoryState {
        Ready,
        /// The settings ask for more than there is, so the rings are smaller than they say.
        Reduced,
    }
    /// What keeps the service's memory out of swap.
    pub enum SwapGuard { Cgroup, Locked, Absent }
    pub enum AccessState {
        /// A token could be guessed, and so opens nothing.
        WeakToken,
    }
    pub enum LanguageState {
        /// Its voice or its OCR data is not installed, so English stands in for that.
        MissingData,
    }
    pub enum StoreState {
        Ready,
        /// The latest operation failed.
        Failed,
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceStatus {
    pub state: DeviceState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cure: Option<String>,
}

impl From<DeviceState> for DeviceStatus {
    fn from(state: DeviceState) -> Self {
        Self { state, error: None, cure: None }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StoreStatus {
    pub state: StoreState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The quarantine folder of a corrupt database, for as long as it exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DataStatus {
    pub state: DataPartition,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cure: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MemoryStatus {
    pub state: MemoryState,
    pub max_bytes: usize,
    /// The most that one screen's ring may hold.
    pub ring_bytes: usize,
    /// What work could reserve now.
    pub free_bytes: usize,
    pub swap_guard: SwapGuard,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AccessStatus {
    pub state: AccessState,
    pub error: String,
    pub cure: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LanguageStatus {
    pub state: LanguageState,
    pub error: String,
    pub cure: String,
}
