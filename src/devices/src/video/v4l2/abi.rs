//! The kernel's structures and calls. All use of the v4l crate is here.
//!
//! Its `Device` is left aside: it has no timings, events or DMABUF, and it panics on a device
//! whose name is not UTF-8.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;

use nix::errno::Errno;
use nix::{libc, request_code_read as read, request_code_readwrite as both, request_code_write as write};
pub use v4l::v4l_sys::*;

/// A C structure for which all zeroes is a valid value.
pub trait Blank: Sized {
    fn blank() -> Self;
}

macro_rules! blank {
    ($($plain:ty),*) => {$(
        impl Blank for $plain {
            fn blank() -> Self {
                // SAFETY: it holds only integers and raw pointers.
                unsafe { std::mem::zeroed() }
            }
        }
    )*};
}
blank!(v4l2_capability, v4l2_fmtdesc, v4l2_format, v4l2_frmsizeenum, v4l2_frmivalenum, v4l2_streamparm);
blank!(v4l2_requestbuffers, v4l2_buffer, v4l2_plane, v4l2_exportbuffer, v4l2_event, v4l2_event_subscription);
blank!(v4l2_edid, v4l2_dv_timings, v4l2_dv_timings_cap, SubdevFormat, MediaEntity, MediaLink, MediaLinks);

macro_rules! calls {
    ($(fn $name:ident = $way:ident($group:literal, $number:literal, $argument:ty);)*) => {$(
        pub fn $name(file: &File, argument: &mut $argument) -> nix::Result<()> {
            // SAFETY: the request states the argument's size, and the argument holds no pointers.
            unsafe { call(file, $way!($group, $number, size_of::<$argument>()), argument) }
        }
    )*};
    ($(unsafe fn $name:ident = $way:ident($group:literal, $number:literal, $argument:ty);)*) => {$(
        /// # Safety
        /// Each pointer in the argument must be null or have room for as many items as it states.
        pub unsafe fn $name(file: &File, argument: &mut $argument) -> nix::Result<()> {
            // SAFETY: the request states the argument's size, and the caller vouches for its pointers.
            unsafe { call(file, $way!($group, $number, size_of::<$argument>()), argument) }
        }
    )*};
}
calls! {
    fn querycap = read(b'V', 0, v4l2_capability);
    fn enum_fmt = both(b'V', 2, v4l2_fmtdesc);
    fn s_fmt = both(b'V', 5, v4l2_format);
    fn subdev_s_fmt = both(b'V', 5, SubdevFormat);
    fn reqbufs = both(b'V', 8, v4l2_requestbuffers);
    fn expbuf = both(b'V', 16, v4l2_exportbuffer);
    fn streamon = write(b'V', 18, u32);
    fn streamoff = write(b'V', 19, u32);
    fn s_parm = both(b'V', 22, v4l2_streamparm);
    fn enum_framesizes = both(b'V', 74, v4l2_frmsizeenum);
    fn enum_frameintervals = both(b'V', 75, v4l2_frmivalenum);
    fn s_dv_timings = both(b'V', 87, v4l2_dv_timings);
    fn dqevent = read(b'V', 89, v4l2_event);
    fn subscribe_event = write(b'V', 90, v4l2_event_subscription);
    fn query_dv_timings = read(b'V', 99, v4l2_dv_timings);
    fn dv_timings_cap = both(b'V', 100, v4l2_dv_timings_cap);
    fn enum_entities = both(b'|', 1, MediaEntity);
    fn setup_link = both(b'|', 3, MediaLink);
}
calls! {
    unsafe fn querybuf = both(b'V', 9, v4l2_buffer);
    unsafe fn qbuf = both(b'V', 15, v4l2_buffer);
    unsafe fn dqbuf = both(b'V', 17, v4l2_buffer);
    unsafe fn g_edid = both(b'V', 40, v4l2_edid);
    unsafe fn s_edid = both(b'V', 41, v4l2_edid);
    unsafe fn enum_links = both(b'|', 2, MediaLinks);
}

unsafe fn call<T>(
    file: &File,
    request: nix::sys::ioctl::ioctl_num_type,
    argument: &mut T,
) -> nix::Result<()> {
    // SAFETY: left to the callers above.
    Errno::result(unsafe { libc::ioctl(file.as_raw_fd(), request, std::ptr::from_mut(argument)) }).map(drop)
}

/// One of a device's buffers, mapped for reading.
pub struct Mapping(*mut libc::c_void, usize);

impl Mapping {
    pub fn new(file: &File, offset: u32, length: usize) -> std::io::Result<Self> {
        let (anywhere, fd) = (std::ptr::null_mut(), file.as_raw_fd());
        // SAFETY: a new mapping, at an address that the kernel chooses.
        let start =
            unsafe { v4l::v4l2::mmap(anywhere, length, libc::PROT_READ, libc::MAP_SHARED, fd, offset as _) };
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
        let _ = unsafe { v4l::v4l2::munmap(self.0, self.1) };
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

// A size is part of its call's number, so a wrong one would make the kernel refuse the call.
const _: () = assert!(size_of::<SubdevFormat>() == 88 && size_of::<MediaEntity>() == 256);
const _: () = assert!(size_of::<MediaLink>() == 52);
