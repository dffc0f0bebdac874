//! What a caller of `Init` says about itself, copied so that it can be passed on to the core.

use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;

use d4r_loader::path_at;
use d4r_ngx::{CommonInfo, LogCallback, SDK_VERSION};

use crate::failure::{Failure, Result};

/// DLSS tunes itself by this name, so it is passed on in the form that it came in.
#[derive(Clone, Debug)]
pub enum Name {
    App(u64),
    Project { id: CString, engine: i32, engine_version: CString },
}

impl Name {
    /// # Safety
    /// Each pointer is null or a string.
    pub unsafe fn project(id: *const c_char, engine: i32, engine_version: *const c_char) -> Result<Self> {
        // SAFETY: the caller's promise.
        let text = |text: *const c_char| unsafe { CStr::from_ptr(if text.is_null() { c"".as_ptr() } else { text }) };
        let id = text(id);
        if id.is_empty() {
            return Err(Failure::invalid("the project id is empty"));
        }
        Ok(Self::Project { id: id.into(), engine, engine_version: text(engine_version).into() })
    }
}

#[derive(Clone, Debug)]
pub struct Identity {
    pub name: Name,
    pub data: Option<PathBuf>,
    /// The caller's, but none later than the one whose structures we pass.
    pub sdk_version: u32,
    pub search: Vec<PathBuf>,
    /// The callback, its level, and whether it is the only log.
    pub log: (Option<LogCallback>, u32, u8),
}

impl Identity {
    /// # Safety
    /// Each pointer is null or what `Init` takes from a caller of that version.
    pub unsafe fn new(name: Name, data: *const u16, sdk_version: u32, common: *const CommonInfo) -> Self {
        let (mut search, mut log) = (Vec::new(), (None, 0, 0));
        // SAFETY: the caller's promise. An old caller's structure is shorter, so members are read one by one.
        unsafe {
            if !common.is_null() && !(*common).paths.is_null() {
                search.extend(
                    (0..(*common).path_count as usize).filter_map(|index| path_at(*(*common).paths.add(index))),
                );
            }
            if !common.is_null() && sdk_version >= CommonInfo::LOGGING_SINCE {
                log = ((*common).log, (*common).log_level, (*common).only_this_log);
            }
        }
        let sdk_version = if sdk_version == 0 { SDK_VERSION } else { sdk_version.min(SDK_VERSION) };
        // SAFETY: the caller's promise.
        Self { name, data: unsafe { path_at(data) }, sdk_version, search, log }
    }
}
