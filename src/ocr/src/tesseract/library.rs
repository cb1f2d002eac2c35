//! Calls Tesseract's C interface.
//!
//! The library is opened on first use, and not linked. It brings some fifty others, which would take two thirds of
//! every command's start.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{NonNull, null, null_mut};
use std::sync::OnceLock;

use image::GrayImage;
use libloading::Library;

use crate::{OcrError, engine_error};

const LIBRARY_NAME: &str = "libtesseract.so.5";

type Handle = NonNull<c_void>;

/// The signatures are those of `tesseract/capi.h`.
struct Functions {
    create: unsafe extern "C" fn() -> Handle,
    delete: unsafe extern "C" fn(Handle),
    init: unsafe extern "C" fn(Handle, *const c_char, *const c_char) -> c_int,
    set_variable: unsafe extern "C" fn(Handle, *const c_char, *const c_char) -> c_int,
    set_layout: unsafe extern "C" fn(Handle, Layout),
    set_image: unsafe extern "C" fn(Handle, *const u8, c_int, c_int, c_int, c_int),
    recognise: unsafe extern "C" fn(Handle, *mut c_void) -> c_int,
    text: unsafe extern "C" fn(Handle) -> *const c_char,
    table: unsafe extern "C" fn(Handle, c_int) -> *const c_char,
    mean_confidence: unsafe extern "C" fn(Handle) -> c_int,
    delete_text: unsafe extern "C" fn(*const c_char),
    _library: Library,
}

impl Functions {
    /// A failure is not kept, since Tesseract may yet be installed.
    fn get() -> Result<&'static Self, libloading::Error> {
        static LOADED: OnceLock<Functions> = OnceLock::new();
        LOADED.get().map_or_else(|| Self::load().map(|loaded| LOADED.get_or_init(|| loaded)), Ok)
    }

    fn load() -> Result<Self, libloading::Error> {
        // SAFETY: Tesseract's initialisers have no preconditions. Each symbol has its field's signature, and the
        // library stays open for as long as the pointers exist.
        unsafe {
            let library = Library::new(LIBRARY_NAME)?;
            Ok(Self {
                create: *library.get(b"TessBaseAPICreate")?,
                delete: *library.get(b"TessBaseAPIDelete")?,
                init: *library.get(b"TessBaseAPIInit3")?,
                set_variable: *library.get(b"TessBaseAPISetVariable")?,
                set_layout: *library.get(b"TessBaseAPISetPageSegMode")?,
                set_image: *library.get(b"TessBaseAPISetImage")?,
                recognise: *library.get(b"TessBaseAPIRecognize")?,
                text: *library.get(b"TessBaseAPIGetUTF8Text")?,
                table: *library.get(b"TessBaseAPIGetTsvText")?,
                mean_confidence: *library.get(b"TessBaseAPIMeanTextConf")?,
                delete_text: *library.get(b"TessDeleteText")?,
                _library: library,
            })
        }
    }
}

/// What a picture holds. The values are those of `TessPageSegMode`.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Layout {
    Page = 3,
    Line = 7,
}

/// One instance, with its languages loaded.
pub struct Tesseract {
    functions: &'static Functions,
    handle: Handle,
}

// SAFETY: An instance is bound to no thread, and every call to it takes `&mut self`.
unsafe impl Send for Tesseract {}

impl Tesseract {
    /// `languages` are joined by `+`.
    pub fn open(languages: &str) -> Result<Self, OcrError> {
        let functions = Functions::get().map_err(|error| OcrError::NoTesseract(error.to_string()))?;
        let names = CString::new(languages).map_err(engine_error)?;
        // SAFETY: This has no preconditions.
        let tesseract = Self { functions, handle: unsafe { (functions.create)() } };
        // SAFETY: The handle is live, the names are copied, and a null folder means the default one.
        match unsafe { (functions.init)(tesseract.handle, null(), names.as_ptr()) } {
            0 => Ok(tesseract),
            _ => Err(OcrError::NoLanguageData(languages.into())),
        }
    }

    pub fn set_variable(&mut self, name: &CStr, value: &CStr) -> Result<(), OcrError> {
        // SAFETY: The handle is live, and both strings are copied.
        match unsafe { (self.functions.set_variable)(self.handle, name.as_ptr(), value.as_ptr()) } {
            0 => Err(OcrError::Engine(format!("Tesseract has no variable {name:?}"))),
            _ => Ok(()),
        }
    }

    pub fn recognise(&mut self, image: &GrayImage, layout: Layout) -> Result<Recognition<'_>, OcrError> {
        let Self { functions, handle } = *self;
        let [width, height] = [image.width(), image.height()].map(c_int::try_from);
        let (width, height) = (width.map_err(engine_error)?, height.map_err(engine_error)?);
        // SAFETY: The handle is live. The image has `height` rows of `width` bytes, which are copied. A null monitor
        // asks for no progress.
        let status = unsafe {
            (functions.set_layout)(handle, layout);
            (functions.set_image)(handle, image.as_ptr(), width, height, 1, width);
            (functions.recognise)(handle, null_mut())
        };
        if status == 0 { Ok(Recognition(self)) } else { Err(refusal()) }
    }
}

impl Drop for Tesseract {
    fn drop(&mut self) {
        // SAFETY: The handle is live, and is not used again.
        unsafe { (self.functions.delete)(self.handle) }
    }
}

/// What was read in one picture.
pub struct Recognition<'a>(&'a mut Tesseract);

impl Recognition<'_> {
    pub fn text(&mut self) -> Result<String, OcrError> {
        // SAFETY: The handle is live, and the text is ours.
        unsafe { self.take((self.0.functions.text)(self.0.handle)) }
    }

    /// Returns a row of tab-separated values for each block, line and word.
    pub fn table(&mut self) -> Result<String, OcrError> {
        // SAFETY: The handle is live, and the text is ours.
        unsafe { self.take((self.0.functions.table)(self.0.handle, 0)) }
    }

    /// Returns a figure out of 100.
    pub fn mean_confidence(&mut self) -> i32 {
        // SAFETY: The handle is live.
        unsafe { (self.0.functions.mean_confidence)(self.0.handle) }
    }

    /// # Safety
    ///
    /// `text` must be null, or a string of Tesseract's that nothing else frees.
    unsafe fn take(&self, text: *const c_char) -> Result<String, OcrError> {
        if text.is_null() {
            return Err(refusal());
        }
        // SAFETY: It ends in a zero, and is copied before it is freed.
        unsafe {
            let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
            (self.0.functions.delete_text)(text);
            Ok(copy)
        }
    }
}

fn refusal() -> OcrError {
    OcrError::Engine("Tesseract could not read the picture".into())
}
