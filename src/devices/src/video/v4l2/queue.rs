//! A device's buffers, going round between the driver and us.
//!
//! A picture stays where the device wrote it, and its buffer goes back once the [`Lease`] is
//! dropped. Stopping never waits for leases: the kernel keeps the memory of a DMABUF for as long as
//! somebody holds it, and the device is free to make new buffers meanwhile.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use base::clock::Timestamp;
use gstreamer as gst;
use gstreamer_allocators::prelude::*;
use gstreamer_allocators::{DmaBufAllocator, FdMemoryFlags};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::abi::{self, Blank, Mapping};
use super::format::Layout;
use super::node::Node;
use crate::media::{RawFrame, VideoError};
use crate::video::{Fault, FaultKind};

/// Up to seven are on their way to the ring or are its last picture. The driver needs the rest.
const BUFFERS: u32 = 10;
/// A device that fills no buffer for this long is started afresh.
const DEAD: Duration = Duration::from_secs(5);
const LEAST_STEP: Duration = Duration::from_millis(1);

/// While this lives, the device does not write to the buffer.
#[derive(Debug)]
pub struct Lease {
    index: u32,
    queue: mpsc::Sender<u32>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = self.queue.send(self.index);
    }
}

pub struct Filled {
    pub memory: gst::Memory,
    pub used: usize,
    pub at: Timestamp,
    /// The driver knows that part of it is missing.
    pub flawed: bool,
    /// Frames that the driver had no buffer for, just before this one.
    pub missed: u32,
    pub lease: Lease,
}

impl Filled {
    pub fn into_frame(self, layout: &Layout) -> Result<RawFrame, VideoError> {
        Ok(layout.frame(self.memory, self.used, self.at)?.on_lease(self.lease))
    }
}

enum Slot {
    Exported(gst::Memory),
    /// Its pictures are copied out, because a mapping would keep the device open.
    Mapped(Mapping),
}

pub struct Queue {
    node: Arc<Node>,
    slots: Vec<Slot>,
    returns: (mpsc::Sender<u32>, mpsc::Receiver<u32>),
    sequence: Option<u32>,
    last_at: Timestamp,
}

/// One buffer as the driver describes it, whether it is multi-planar or not.
struct Described {
    buffer: abi::v4l2_buffer,
    offset: u32,
    length: usize,
    used: usize,
}

type BufferCall = unsafe fn(&File, &mut abi::v4l2_buffer) -> nix::Result<()>;

impl Queue {
    pub fn start(node: &Arc<Node>) -> Result<Self, Fault> {
        let (node, returns) = (Arc::clone(node), mpsc::channel());
        let mut queue = Self { node, slots: Vec::new(), returns, sequence: None, last_at: Timestamp::now() };
        queue.allocate().map_err(|error| queue.node.fault("get memory for its pictures", error))?;
        abi::stream_on(&queue.node.file, &mut queue.node.buffer_type())
            .map_err(|error| queue.node.fault("start capturing", error))?;
        Ok(queue)
    }

    fn allocate(&mut self) -> nix::Result<()> {
        for index in 0..self.request(BUFFERS)? {
            let Described { offset, length, .. } = self.call(abi::query_buffer, index)?;
            self.slots.push(match self.export(index, length) {
                Some(memory) => Slot::Exported(memory),
                None => Slot::Mapped(Mapping::new(&self.node.file, offset, length).or(Err(Errno::ENOMEM))?),
            });
            self.call(abi::queue_buffer, index)?;
        }
        Ok(())
    }

    fn request(&self, count: u32) -> nix::Result<u32> {
        let (type_, memory) = (self.node.buffer_type(), abi::v4l2_memory_V4L2_MEMORY_MMAP);
        let mut request = abi::v4l2_requestbuffers { count, type_, memory, ..Blank::blank() };
        abi::request_buffers(&self.node.file, &mut request).map(|()| request.count)
    }

    fn export(&self, index: u32, length: usize) -> Option<gst::Memory> {
        let (type_, flags) = (self.node.buffer_type(), (nix::libc::O_RDWR | nix::libc::O_CLOEXEC) as u32);
        let mut export = abi::v4l2_exportbuffer { type_, index, flags, ..Blank::blank() };
        abi::export_buffer(&self.node.file, &mut export).ok()?;
        // SAFETY: the descriptor is new, and from here on the memory owns it.
        unsafe { DmaBufAllocator::new().alloc_fd(export.fd, length, FdMemoryFlags::KEEP_MAPPED) }.ok()
    }

    fn call(&self, call: BufferCall, index: u32) -> nix::Result<Described> {
        let (type_, memory) = (self.node.buffer_type(), abi::v4l2_memory_V4L2_MEMORY_MMAP);
        let mut buffer = abi::v4l2_buffer { index, type_, memory, ..Blank::blank() };
        let mut plane = abi::v4l2_plane::blank();
        if self.node.is_multiplanar() {
            (buffer.m.planes, buffer.length) = (&raw mut plane, 1);
        }
        // SAFETY: the one plane outlives the call, and for this kind of memory the unions hold offsets.
        let (offset, length, used) = unsafe {
            call(&self.node.file, &mut buffer)?;
            if self.node.is_multiplanar() {
                (plane.m.mem_offset, plane.length, plane.bytesused)
            } else {
                (buffer.m.offset, buffer.length, buffer.bytesused)
            }
        };
        Ok(Described { buffer, offset, length: length as usize, used: used.min(length) as usize })
    }

    /// The oldest filled buffer. An event on `events` ends the wait early.
    pub fn next(&mut self, patience: Duration, events: Option<&File>) -> Result<Option<Filled>, Fault> {
        let failed = |error| self.node.fault("go on capturing", error);
        for index in self.returns.1.try_iter() {
            self.call(abi::queue_buffer, index).map_err(failed)?;
        }
        wait(Some(&self.node.file), events, patience);
        match self.call(abi::take_buffer, 0) {
            Ok(described) => Ok(Some(self.lend(&described))),
            Err(Errno::EAGAIN | Errno::EINTR) if self.last_at.elapsed() < DEAD => Ok(None),
            Err(Errno::EAGAIN | Errno::EINTR) => {
                Err(FaultKind::NoSignal.because(format!("{} sends no pictures", self.node.path.display())))
            }
            Err(error) => Err(failed(error)),
        }
    }

    fn lend(&mut self, &Described { ref buffer, used, .. }: &Described) -> Filled {
        let memory = match &self.slots[buffer.index as usize] {
            Slot::Exported(memory) => memory.clone(),
            // SAFETY: the buffer has just been taken from the queue.
            Slot::Mapped(mapping) => gst::Memory::from_slice(unsafe { mapping.bytes() }[..used].to_vec()),
        };
        let missed = self.sequence.replace(buffer.sequence).map_or(0, |before| {
            // Some drivers do not count, or begin again.
            buffer.sequence.saturating_sub(before).saturating_sub(1)
        });
        let stamped =
            buffer.flags & abi::V4L2_BUF_FLAG_TIMESTAMP_MASK == abi::V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
        let stamp = Duration::from_secs(buffer.timestamp.tv_sec as u64)
            .saturating_add(Duration::from_micros(buffer.timestamp.tv_usec as u64));
        let at = if stamped { on_our_clock(stamp) } else { Timestamp::now() };
        self.last_at = at.max(self.last_at + LEAST_STEP);
        let lease = Lease { index: buffer.index, queue: self.returns.0.clone() };
        let flawed = buffer.flags & abi::V4L2_BUF_FLAG_ERROR != 0;
        Filled { memory, used, at: self.last_at, flawed, missed, lease }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let _ = abi::stream_off(&self.node.file, &mut self.node.buffer_type());
        self.slots.clear();
        let _ = self.request(0);
    }
}

/// Sleeps until a buffer is filled or an event comes, for `patience` at most.
pub(super) fn wait(buffers: Option<&File>, events: Option<&File>, patience: Duration) {
    let awaited = [(buffers, PollFlags::POLLIN), (events, PollFlags::POLLPRI)];
    let mut files: Vec<_> =
        awaited.into_iter().filter_map(|(file, flags)| Some(PollFd::new(file?.as_fd(), flags))).collect();
    let _ = poll(&mut files, PollTimeout::try_from(patience).unwrap_or(PollTimeout::MAX));
    // A device in trouble answers at once, every time, which would spin the thread.
    if files.iter().any(|file| file.revents().is_some_and(|got| got.contains(PollFlags::POLLERR))) {
        std::thread::sleep(patience / 4);
    }
}

/// From a reading of the kernel's monotonic clock. One that cannot be right counts as now.
pub(super) fn on_our_clock(reading: Duration) -> Timestamp {
    let kernel_now = nix::time::ClockId::CLOCK_MONOTONIC.now().map_or(reading, Duration::from);
    let age = Some(kernel_now.saturating_sub(reading)).filter(|age| *age < DEAD).unwrap_or_default();
    Timestamp::default() + Timestamp::default().elapsed().saturating_sub(age)
}
