//! The shipped DLL's exports, and short ways to drive D3D12.

use std::ffi::c_void;

use d4r_harness::{Process, dist};
use fake_d3d12::Fake;
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

pub type Raw = *mut c_void;
type Callback = unsafe extern "C" fn(Raw, Raw);

pub const DIRECT: D3D12_COMMAND_LIST_TYPE = D3D12_COMMAND_LIST_TYPE_DIRECT;
pub const COMPUTE: D3D12_COMMAND_LIST_TYPE = D3D12_COMMAND_LIST_TYPE_COMPUTE;
pub const BUNDLE: D3D12_COMMAND_LIST_TYPE = D3D12_COMMAND_LIST_TYPE_BUNDLE;

/// Makes D3D12 calls. Their arguments are valid, except where the fake device only writes them down.
macro_rules! d3d {
    ($($calls:tt)*) => {
        // SAFETY: see above.
        unsafe { $($calls)* }
    };
}
pub(crate) use d3d;

pub struct Shim {
    library: libloading::Library,
    pub install: unsafe extern "C" fn(Raw) -> u32,
    pub boundary: unsafe extern "C" fn(Raw, Option<Callback>, Raw) -> u32,
    pub live: extern "C" fn() -> u64,
}

impl Shim {
    pub fn load() -> Self {
        // SAFETY: loading starts nothing, and these are the exports' types.
        unsafe {
            let library = libloading::Library::new(dist("bin/d4r_nvngx.dll")).unwrap();
            Self {
                install: *library.get(b"d4r_D3D12_InstallCommandBackend").unwrap(),
                boundary: *library.get(b"d4r_D3D12_RecordDiagnosticBoundary").unwrap(),
                live: *library.get(b"d4r_D3D12_LiveRecordings").unwrap(),
                library,
            }
        }
    }

    pub fn install(&self, device: &ID3D12Device) {
        assert_eq!(d3d!((self.install)(device.as_raw())), 1);
    }

    /// Whether the list was split. The callback must outlive the list's submissions.
    pub fn split<F: Fn(&ID3D12CommandQueue)>(&self, list: &impl Interface, callback: &F) -> bool {
        unsafe extern "C" fn call<F: Fn(&ID3D12CommandQueue)>(queue: Raw, callback: Raw) {
            d3d!((*callback.cast::<F>())(ID3D12CommandQueue::from_raw_borrowed(&queue).unwrap()));
        }
        let context = std::ptr::from_ref(callback).cast_mut().cast();
        d3d!((self.boundary)(list.as_raw(), Some(call::<F>), context)) == 1
    }

    pub fn free(self) {
        self.library.close().unwrap();
    }
}

/// Runs a test in its own process, since hooks are for good. The body can read the shim's last log line.
pub fn alone(body: impl FnOnce(&dyn Fn() -> String)) {
    let process = Process::new();
    let folder = process.folder().to_owned();
    let log = || std::fs::read_to_string(folder.join("d4r_nvngx.log")).unwrap().lines().last().unwrap().into();
    process.env("D4R_DIAG_DIR", &folder).run(|| body(&log));
}

/// Runs a test of the shipped DLL on a fake device, and checks that nothing is left.
pub fn on_fake(body: impl FnOnce(&Shim, &Fake, &dyn Fn() -> String)) {
    alone(|log| {
        let (shim, fake) = (Shim::load(), Fake::default());
        shim.install(&fake.device);
        body(&shim, &fake, log);
        assert_eq!((shim.live)(), 0);
    });
}

pub fn marks(numbers: &[u32]) -> Vec<String> {
    numbers.iter().map(|number| format!("Dispatch({number}, 0, 0)")).collect()
}

/// A callback that does nothing.
pub fn idle(_: &ID3D12CommandQueue) {}

pub fn command_signature(device: &ID3D12Device, arguments: &[D3D12_INDIRECT_ARGUMENT_DESC]) -> ID3D12CommandSignature {
    let description = D3D12_COMMAND_SIGNATURE_DESC {
        ByteStride: 12,
        NumArgumentDescs: arguments.len() as u32,
        pArgumentDescs: arguments.as_ptr(),
        NodeMask: 0,
    };
    let mut signature = None;
    d3d!(device.CreateCommandSignature(&description, None, &mut signature)).unwrap();
    signature.unwrap()
}

/// An indirect argument, with the words of its union.
pub fn argument(kind: D3D12_INDIRECT_ARGUMENT_TYPE, words: [u32; 3]) -> D3D12_INDIRECT_ARGUMENT_DESC {
    let [index, offset, count] = words;
    let words = D3D12_INDIRECT_ARGUMENT_DESC_0_1 {
        RootParameterIndex: index,
        DestOffsetIn32BitValues: offset,
        Num32BitValuesToSet: count,
    };
    D3D12_INDIRECT_ARGUMENT_DESC { Type: kind, Anonymous: D3D12_INDIRECT_ARGUMENT_DESC_0 { Constant: words } }
}
