//! Queues and dequeues a capture device's buffers.
//!
//! A frame stays where the device wrote it, and dropping its [`BufferGuard`] queues the buffer again.
//! Stopping never waits for leases: the kernel keeps the memory of a DMABUF for as long as somebody holds it,
//! and the device is free to make new buffers meanwhile.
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

use super::abi::{self, Mapping, Zeroed};
use super::format::FrameLayout;
use super::node::VideoNode;
use crate::media::{RawFrame, VideoError};
use crate::video::{FaultKind, ScreenError};

/// Up to seven buffers are on their way to the ring or hold its latest frame. The driver needs the rest.
const BUFFER_COUNT: u32 = 10;
/// A device that fills no buffer for this long is started afresh.
const STALL_TIMEOUT: Duration = Duration::from_secs(5);
const MIN_FRAME_INTERVAL: Duration = Duration::from_millis(1);

/// A hold on one buffer. While it lives, the device does not write to that buffer.
#[derive(Debug)]
pub struct BufferGuard {
    index: u32,
    queue: mpsc::Sender<u32>,
}

impl Drop for BufferGuard {
    fn drop(&mut self) {
        let _ = self.queue.send(self.index);
    }
}

pub struct FilledBuffer {
    pub memory: gst::Memory,
    pub used: usize,
    pub at: Timestamp,
    /// The driver flagged the frame as incomplete.
    pub has_error: bool,
    /// The number of frames that the driver had no buffer for, just before this one.
    pub missed: u32,
    pub lease: BufferGuard,
}

impl FilledBuffer {
    pub fn into_frame(self, layout: &FrameLayout) -> Result<RawFrame, VideoError> {
        Ok(layout.frame(self.memory, self.used, self.at)?.with_lease(self.lease))
    }
}

enum BufferMemory {
    Exported(gst::Memory),
    /// Frames are copied out of a mapped buffer, because holding the mapping would keep the device open.
    Mapped(Mapping),
}

pub struct BufferQueue {
    node: Arc<VideoNode>,
    slots: Vec<BufferMemory>,
    returns: (mpsc::Sender<u32>, mpsc::Receiver<u32>),
    sequence: Option<u32>,
    last_at: Timestamp,
}

/// One buffer as the driver describes it, whether it is multi-planar or not.
struct BufferInfo {
    buffer: abi::v4l2_buffer,
    offset: u32,
    length: usize,
    used: usize,
}

type BufferIoctl = unsafe fn(&File, &mut abi::v4l2_buffer) -> nix::Result<()>;

impl BufferQueue {
    pub fn start(node: &Arc<VideoNode>) -> Result<Self, ScreenError> {
        let node = Arc::clone(node);
        let returns = mpsc::channel();
        let mut queue = Self { node, slots: Vec::new(), returns, sequence: None, last_at: Timestamp::now() };
        queue.allocate().map_err(|error| queue.node.ioctl_error("get memory for its pictures", error))?;
        abi::streamon(&queue.node.file, &mut queue.node.buffer_type())
            .map_err(|error| queue.node.ioctl_error("start capturing", error))?;
        Ok(queue)
    }

    fn allocate(&mut self) -> nix::Result<()> {
        let file = &self.node.file;
        for index in 0..self.request(BUFFER_COUNT)? {
            let BufferInfo { offset, length, .. } = self.ioctl(abi::querybuf, index)?;
            self.slots.push(match self.export(index, length) {
                Some(memory) => BufferMemory::Exported(memory),
                None => BufferMemory::Mapped(Mapping::new(file, offset, length).or(Err(Errno::ENOMEM))?),
            });
            self.ioctl(abi::qbuf, index)?;
        }
        Ok(())
    }

    fn request(&self, count: u32) -> nix::Result<u32> {
        let type_ = self.node.buffer_type();
        let memory = abi::v4l2_memory_V4L2_MEMORY_MMAP;
        let mut request = abi::v4l2_requestbuffers { count, type_, memory, ..Zeroed::zeroed() };
        abi::reqbufs(&self.node.file, &mut request).map(|()| request.count)
    }

    fn export(&self, index: u32, length: usize) -> Option<gst::Memory> {
        let type_ = self.node.buffer_type();
        let flags = (nix::libc::O_RDWR | nix::libc::O_CLOEXEC) as u32;
        let mut export = abi::v4l2_exportbuffer { type_, index, flags, ..Zeroed::zeroed() };
        abi::expbuf(&self.node.file, &mut export).ok()?;
        // SAFETY: the descriptor is new, and from here on the memory owns it.
        unsafe { DmaBufAllocator::new().alloc_fd(export.fd, length, FdMemoryFlags::KEEP_MAPPED) }.ok()
    }

    fn ioctl(&self, call: BufferIoctl, index: u32) -> nix::Result<BufferInfo> {
        let type_ = self.node.buffer_type();
        let memory = abi::v4l2_memory_V4L2_MEMORY_MMAP;
        let mut buffer = abi::v4l2_buffer { index, type_, memory, ..Zeroed::zeroed() };
        let mut plane = abi::v4l2_plane::zeroed();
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
        Ok(BufferInfo { buffer, offset, length: length as usize, used: used.min(length) as usize })
    }

    /// Dequeues the oldest filled buffer. An event on `events` ends the wait early.
    pub fn next(
        &mut self,
        timeout: Duration,
        events: Option<&File>,
    ) -> Result<Option<FilledBuffer>, ScreenError> {
        let failed = |error| self.node.ioctl_error("go on capturing", error);
        for index in self.returns.1.try_iter() {
            self.ioctl(abi::qbuf, index).map_err(failed)?;
        }
        wait(Some(&self.node.file), events, timeout);
        match self.ioctl(abi::dqbuf, 0) {
            Ok(info) => Ok(Some(self.lend(&info))),
            Err(Errno::EAGAIN | Errno::EINTR) if self.last_at.elapsed() < STALL_TIMEOUT => Ok(None),
            Err(Errno::EAGAIN | Errno::EINTR) => {
                Err(FaultKind::NoSignal.error(format!("{} sends no pictures", self.node.path.display())))
            }
            Err(error) => Err(failed(error)),
        }
    }

    fn lend(&mut self, &BufferInfo { ref buffer, used, .. }: &BufferInfo) -> FilledBuffer {
        let memory = match &self.slots[buffer.index as usize] {
            BufferMemory::Exported(memory) => memory.clone(),
            BufferMemory::Mapped(mapping) => {
                // SAFETY: the buffer has just been taken from the queue.
                gst::Memory::from_slice(unsafe { mapping.bytes() }[..used].to_vec())
            }
        };
        let missed = self.sequence.replace(buffer.sequence).map_or(0, |before| {
            // Some drivers do not count, or begin again.
            buffer.sequence.saturating_sub(before).saturating_sub(1)
        });
        let is_monotonic =
            buffer.flags & abi::V4L2_BUF_FLAG_TIMESTAMP_MASK == abi::V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
        let stamp = Duration::from_secs(buffer.timestamp.tv_sec as u64)
            .saturating_add(Duration::from_micros(buffer.timestamp.tv_usec as u64));
        let at = if is_monotonic { from_monotonic(stamp) } else { Timestamp::now() };
        self.last_at = at.max(self.last_at + MIN_FRAME_INTERVAL);
        let lease = BufferGuard { index: buffer.index, queue: self.returns.0.clone() };
        let has_error = buffer.flags & abi::V4L2_BUF_FLAG_ERROR != 0;
        FilledBuffer { memory, used, at: self.last_at, has_error, missed, lease }
    }
}

impl Drop for BufferQueue {
    fn drop(&mut self) {
        let _ = abi::streamoff(&self.node.file, &mut self.node.buffer_type());
        self.slots.clear();
        let _ = self.request(0);
    }
}

/// Sleeps until a buffer is filled or an event comes, for at most `timeout`.
pub(super) fn wait(buffers: Option<&File>, events: Option<&File>, timeout: Duration) {
    let awaited = [(buffers, PollFlags::POLLIN), (events, PollFlags::POLLPRI)];
    let mut files: Vec<_> =
        awaited.into_iter().filter_map(|(file, flags)| Some(PollFd::new(file?.as_fd(), flags))).collect();
    let _ = poll(&mut files, PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX));
    // A device in an error state makes `poll` return at once, which would spin the thread.
    if files.iter().any(|file| file.revents().is_some_and(|got| got.contains(PollFlags::POLLERR))) {
        std::thread::sleep(timeout / 4);
    }
}

/// Converts a reading of the kernel's monotonic clock. An implausible reading counts as now.
pub(super) fn from_monotonic(reading: Duration) -> Timestamp {
    let kernel_now = nix::time::ClockId::CLOCK_MONOTONIC.now().map_or(reading, Duration::from);
    let age = Some(kernel_now.saturating_sub(reading)).filter(|age| *age < STALL_TIMEOUT).unwrap_or_default();
    Timestamp::default() + Timestamp::default().elapsed().saturating_sub(age)
}
