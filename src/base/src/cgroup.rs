//! Reads what the kernel's control groups do about this process's memory.

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = "/sys/fs/cgroup";
const UNIT: &str = "afterimage.service";

/// Without the controller, `MemoryMax` and `MemorySwapMax` do nothing. A Pi's firmware turns it off.
pub fn has_memory_controller() -> bool {
    let root = Path::new(ROOT);
    let listed = fs::read_to_string(root.join("cgroup.controllers")).unwrap_or_default();
    listed.split_whitespace().any(|name| name == "memory") || root.join("memory").is_dir()
}

/// Returns `MemoryMax` in bytes, if this process is the installed service and the limit is in force.
pub fn unit_memory_max() -> Option<usize> {
    read_number(own_group().filter(|group| group.ends_with(UNIT))?.join("memory.max"))
}

pub fn forbids_swap() -> bool {
    own_group().and_then(|group| read_number(group.join("memory.swap.max"))) == Some(0)
}

fn own_group() -> Option<PathBuf> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    groups.lines().find_map(|line| line.strip_prefix("0::/")).map(|path| Path::new(ROOT).join(path))
}

fn read_number(file: PathBuf) -> Option<usize> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}
