//! Ids that this DLL does not implement: logged, and passed to the NVAPI that `D4R_NVAPI_BACKEND` names, if any.

use std::ffi::c_void;
use std::path::Path;
use std::ptr;
use std::sync::LazyLock;

use d4r_loader::Library;
use d4r_settings::variable::NVAPI_BACKEND;

use crate::LOG;
use crate::exports::{INITIALIZE, nvapi_QueryInterface};

/// OptiScaler takes any pointer for this id to mean that the DLL is its own fake NVAPI.
const FAKE_NVAPI_MARKER: u32 = 0x2138_2138;

type QueryInterface = extern "C" fn(u32) -> *const c_void;

static BACKEND: LazyLock<Option<QueryInterface>> = LazyLock::new(|| {
    let path = d4r_dll::settings().0.nvapi_backend?;
    load(&path).map_err(|reason| LOG.line(format!("{NVAPI_BACKEND} is not used: {reason}"))).ok()
});

fn load(path: &Path) -> Result<QueryInterface, String> {
    let library = Library::load_exactly(path).map_err(|error| error.to_string())?;
    // SAFETY: every NVAPI exports this function with this type.
    let query: QueryInterface =
        unsafe { library.function("nvapi_QueryInterface") }.map_err(|error| error.to_string())?;
    if ptr::fn_addr_eq(query, nvapi_QueryInterface as QueryInterface) {
        return Err(format!("{} is this DLL itself", path.display()));
    }
    // The caller's own `Initialize` comes to us, so the backend would never get one.
    let initialize = query(INITIALIZE);
    if !initialize.is_null() {
        // SAFETY: that id's function takes no arguments and returns a status.
        let status = unsafe { std::mem::transmute::<*const c_void, extern "C" fn() -> i32>(initialize) }();
        if status != 0 {
            return Err(format!("its NvAPI_Initialize failed with {status}"));
        }
    }
    Ok(query)
}

/// The backend's function for `id`, or null.
pub fn forward(id: u32) -> *const c_void {
    let (function, outcome) = route(id, || *BACKEND);
    LOG.line(format!("unknown id {id:#010X}: {outcome}"));
    function
}

fn route(id: u32, backend: impl FnOnce() -> Option<QueryInterface>) -> (*const c_void, &'static str) {
    if id == FAKE_NVAPI_MARKER {
        return (ptr::null(), "null, since OptiScaler would take a pointer for its own fake NVAPI");
    }
    match backend().map(|query| query(id)) {
        None => (ptr::null(), "null"),
        Some(function) if function.is_null() => (function, "null, from the backend too"),
        Some(function) => (function, "forwarded"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    extern "C" fn echo(id: u32) -> *const c_void {
        ptr::without_provenance(id as usize)
    }

    #[test]
    fn an_id_gets_the_backends_answer_or_null() {
        assert_eq!(route(8, || Some(echo)), (echo(8), "forwarded"));
        assert_eq!(route(0, || Some(echo)), (ptr::null(), "null, from the backend too"));
        assert_eq!(route(8, || None), (ptr::null(), "null"));
    }

    #[test]
    fn optiscalers_marker_does_not_even_load_the_backend() {
        assert!(route(0x2138_2138, || panic!("loaded")).0.is_null());
    }
}
