//! Wraps the kernel's V4L2 and media controller ioctls. Each wrapper has its ioctl's name, without `VIDIOC_`
//! or `MEDIA_IOC_`. All use of the v4l crate is here.
//!
//! The crate's `Device` is not used: it has no timings, events or DMABUF, and it panics on a device whose
//! name is not UTF-8.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::ptr::{from_mut, null_mut};

use nix::errno::Errno;
use nix::libc::{self, MAP_SHARED, PROT_READ};
use nix::sys::ioctl::ioctl_num_type;
use nix::{request_code_read as ior, request_code_readwrite as iowr, request_code_write as iow};
pub use v4l::v4l_sys::*;
use v4l::v4l2::{mmap, munmap};

/// A C structure for which all zeroes is a valid value.
pub trait Zeroed: Sized {
    fn zeroed() -> Self;
}

macro_rules! zeroed {
    ($($plain:ty),*) => {$(
        impl Zeroed for $plain {
            fn zeroed() -> Self {
                // SAFETY: the structure holds only integers and raw pointers.
                unsafe { std::mem::zeroed() }
            }
        }
    )*};
}
zeroed!(v4l2_capability, v4l2_fmtdesc, v4l2_format, v4l2_frmsizeenum, v4l2_frmivalenum, v4l2_streamparm);
zeroed!(v4l2_requestbuffers, v4l2_buffer, v4l2_plane, v4l2_exportbuffer, v4l2_event, v4l2_event_subscription);
zeroed!(v4l2_edid, v4l2_dv_timings, v4l2_dv_timings_cap, SubdevFormat, MediaEntity, MediaLink, MediaLinks);

macro_rules! ioctls {
    ($(fn $name:ident = $direction:ident($group:literal, $number:literal, $argument:ty);)*) => {$(
        pub fn $name(file: &File, argument: &mut $argument) -> nix::Result<()> {
            // SAFETY: the request states the argument's size, and the argument holds no pointers.
            unsafe { ioctl(file, $direction!($group, $number, size_of::<$argument>()), argument) }
        }
    )*};
    ($(unsafe fn $name:ident = $direction:ident($group:literal, $number:literal, $argument:ty);)*) => {$(
        /// # Safety
        /// Each pointer in the argument must be null or have room for as many items as it states.
        pub unsafe fn $name(file: &File, argument: &mut $argument) -> nix::Result<()> {
            // SAFETY: the request states the argument's size, and the caller vouches for its pointers.
            unsafe { ioctl(file, $direction!($group, $number, size_of::<$argument>()), argument) }
        }
    )*};
}
ioctls! {
    fn querycap = ior(b'V', 0, v4l2_capability);
    fn enum_fmt = iowr(b'V', 2, v4l2_fmtdesc);
    fn s_fmt = iowr(b'V', 5, v4l2_format);
    fn subdev_s_fmt = iowr(b'V', 5, SubdevFormat);
    fn reqbufs = iowr(b'V', 8, v4l2_requestbuffers);
    fn expbuf = iowr(b'V', 16, v4l2_exportbuffer);
    fn streamon = iow(b'V', 18, u32);
    fn streamoff = iow(b'V', 19, u32);
    fn s_parm = iowr(b'V', 22, v4l2_streamparm);
    fn enum_framesizes = iowr(b'V', 74, v4l2_frmsizeenum);
    fn enum_frameintervals = iowr(b'V', 75, v4l2_frmivalenum);
    fn s_dv_timings = iowr(b'V', 87, v4l2_dv_timings);
    fn dqevent = ior(b'V', 89, v4l2_event);
    fn subscribe_event = iow(b'V', 90, v4l2_event_subscription);
    fn query_dv_timings = ior(b'V', 99, v4l2_dv_timings);
    fn dv_timings_cap = iowr(b'V', 100, v4l2_dv_timings_cap);
    fn enum_entities = iowr(b'|', 1, MediaEntity);
    fn setup_link = iowr(b'|', 3, MediaLink);
}
ioctls! {
    unsafe fn querybuf = iowr(b'V', 9, v4l2_buffer);
    unsafe fn qbuf = iowr(b'V', 15, v4l2_buffer);
    unsafe fn dqbuf = iowr(b'V', 17, v4l2_buffer);
    unsafe fn g_edid = iowr(b'V', 40, v4l2_edid);
    unsafe fn s_edid = iowr(b'V', 41, v4l2_edid);
    unsafe fn enum_links = iowr(b'|', 2, MediaLinks);
}

unsafe fn ioctl<T>(file: &File, request: ioctl_num_type, argument: &mut T) -> nix::Result<()> {
    // SAFETY: the wrappers above guarantee that the argument fits the request.
    Errno::result(unsafe { libc::ioctl(file.as_raw_fd(), request, from_mut(argument)) }).map(drop)
}

/// One of a device's buffers, mapped for reading.
pub struct Mapping(*mut libc::c_void, usize);

impl Mapping {
    pub fn new(file: &File, offset: u32, length: usize) -> std::io::Result<Self> {
        // SAFETY: this makes a new mapping, at an address that the kernel chooses.
        let start = unsafe { mmap(null_mut(), length, PROT_READ, MAP_SHARED, file.as_raw_fd(), offset as _) };
        Ok(Self(start?, length))
    }

    /// # Safety
    /// The buffer must not be queued, or the device may write to it.
    pub unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.0.cast(), self.1) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: nothing borrows it any more.
        let _ = unsafe { munmap(self.0, self.1) };
    }
}

// The crate binds only videodev2.h. These are from v4l2-subdev.h and media.h.

#[repr(C)]
#[derive(Clone, Copy)]
pub struct SubdevFormat {
    pub which: u32,
    pub pad: u32,
    pub width: u32,
    pub height: u32,
    pub code: u32,
    pub field: u32,
    pub colorspace: u32,
    rest: [u32; 15],
}

#[repr(C)]
pub struct MediaEntity {
    pub id: u32,
    pub name: [u8; 32],
    pub kind: u32,
    unused: [u32; 3],
    pub pads: u16,
    pub links: u16,
    reserved: [u32; 4],
    pub major: u32,
    pub minor: u32,
    rest: [u32; 44],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct MediaPad {
    pub entity: u32,
    pub index: u16,
    rest: [u32; 3],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct MediaLink {
    pub source: MediaPad,
    pub sink: MediaPad,
    pub flags: u32,
    reserved: [u32; 2],
}

#[repr(C)]
pub struct MediaLinks {
    pub entity: u32,
    pads: *mut MediaPad,
    pub links: *mut MediaLink,
    reserved: [u32; 4],
}

// A structure's size is part of its ioctl number, so the kernel would reject a wrong one.
const _: () = assert!(size_of::<SubdevFormat>() == 88 && size_of::<MediaEntity>() == 256);
const _: () = assert!(size_of::<MediaLink>() == 52);
