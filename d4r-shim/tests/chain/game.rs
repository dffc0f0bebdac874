//! An installation in a scratch folder, and a game that uses it.

use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use d4r_d3d12::{Gpu, Queue};
use d4r_harness::{Process, dist, hip_runtime_in, standin};
use d4r_model::Layer;
use d4r_ngx::{Handle, Parameters, Shim, Status};
use d4r_ptx::Identity;
use d4r_settings::Layout;
use standin_ngx::library::{dlss, layer_module};
use windows::Win32::Graphics::Direct3D12::{D3D12_FENCE_FLAG_NONE, ID3D12Fence};
use windows::core::{HSTRING, Interface};

/// Calls exports or D3D12. The arguments are valid, or wrong in a way that the shim must notice.
macro_rules! call {
    ($($calls:tt)*) => {
        // SAFETY: see above.
        unsafe { $($calls)* }
    };
}
pub(crate) use call;

pub const OK: Status = Status::SUCCESS;

/// A machine with built-in graphics first, and then the card.
pub const MACHINE: [(&str, &str); 2] = [("STANDIN_HIP_DEVICES", "gfx1036,gfx1201"), ("STANDIN_HIP_D3D12", "1")];

/// Runs `body` in a process of its own on that machine, with d4r installed with this `d4r.ini`.
pub fn installed(ini: &str, body: impl FnOnce(Layout)) {
    installed_in(Layout::of_game, ini, body);
}

pub fn installed_in(place: fn(&Path) -> Layout, ini: &str, body: impl FnOnce(Layout)) {
    let process = MACHINE.into_iter().fold(Process::new(), |process, (name, value)| process.env(name, value));
    let layout = place(process.folder());
    process.run(|| {
        install(&layout, ini);
        body(layout);
    });
}

pub fn install(layout: &Layout, ini: &str) {
    let put = |to: PathBuf, bytes: &[u8]| {
        fs::create_dir_all(to.parent().unwrap()).and_then(|()| fs::write(to, bytes)).unwrap()
    };
    let copy = |to, from: PathBuf| put(to, &fs::read(from).unwrap());
    copy(layout.shim(), dist("bin/d4r_nvngx.dll"));
    copy(layout.cuda(), dist("bin/nvcuda.dll"));
    copy(layout.nvapi(), dist("bin/nvapi64.dll"));
    copy(layout.zluda(), standin("standin_zluda"));
    copy(layout.core(), standin("standin_ngx"));
    copy(hip_runtime_in(&layout.hip_root()), standin("standin_hip"));
    put(layout.dlss(), &dlss(&fs::read(layout.nvapi()).unwrap(), [310, 7, 0, 0]));
    copy(layout.dlss_beside_shim(), layout.dlss());
    install_kernels(layout, "gfx1201");
    let list = Layer::all().map(|layer| format!("{} {}\n", layer.entry(), Identity::of(&layer_module(layer))));
    put(layout.native().join("d4r-kernels.txt"), list.collect::<String>().as_bytes());
    put(layout.ini(), ini.as_bytes());
}

pub fn install_kernels(layout: &Layout, target: &str) {
    fs::create_dir_all(layout.native().join(target)).unwrap();
    for file in Layer::all().map(|layer| layer.entry()).chain(["pixel".into()]) {
        let file = format!("{target}/{file}.hsaco");
        fs::write(layout.native().join(&file), fs::read(dist(&format!("kernels/{file}"))).unwrap()).unwrap();
    }
}

pub fn set_env(name: &str, value: impl AsRef<std::ffi::OsStr>) {
    // SAFETY: on Windows the environment is locked.
    unsafe { env::set_var(name, value) }
}

pub fn read(file: &Path) -> String {
    fs::read_to_string(file).unwrap_or_default()
}

/// A stand-in's count, such as its calls or its live handles.
pub fn count(library: &Path, export: &str) -> u64 {
    count_of(library, export, c"")
}

pub fn count_of(library: &Path, export: &str, name: &CStr) -> u64 {
    let library = call!(libloading::Library::new(library)).unwrap();
    call!(library.get::<extern "C" fn(*const u8) -> u64>(export.as_bytes())).unwrap()(name.as_ptr().cast())
}

pub struct Game {
    pub layout: Layout,
    pub shim: Shim,
    pub gpu: Gpu,
}

/// A feature, and the object that it was created with.
#[derive(Clone, Copy)]
pub struct Feature {
    pub handle: *const Handle,
    pub parameters: Parameters,
}

impl Game {
    pub fn new(layout: Layout) -> Self {
        Self { shim: Shim::load(&layout.shim()).unwrap(), gpu: Gpu::open(), layout }
    }

    pub fn started(layout: Layout) -> Self {
        let game = Self::new(layout);
        assert_eq!(game.init(), OK, "{}", game.log());
        game
    }

    pub fn data(&self) -> HSTRING {
        self.layout.folder.as_path().into()
    }

    pub fn init(&self) -> Status {
        call!((self.shim.init_ext)(0x2448_0451, self.data().as_ptr(), self.gpu.raw.as_raw(), 0x15, null()))
    }

    pub fn shutdown(&self) -> Status {
        call!((self.shim.shutdown)())
    }

    pub fn parameters(&self) -> Parameters {
        let mut raw = null_mut();
        assert_eq!(call!((self.shim.allocate)(&mut raw)), OK);
        call!(Parameters::from_raw(raw)).unwrap()
    }

    /// Creates a feature, after `more` has had its say.
    pub fn create(&self, from: [u32; 2], to: [u32; 2], more: impl FnOnce(Parameters)) -> Result<Feature, Status> {
        self.create_on(null_mut(), from, to, more)
    }

    pub fn create_on(
        &self,
        list: *mut c_void,
        from: [u32; 2],
        to: [u32; 2],
        more: impl FnOnce(Parameters),
    ) -> Result<Feature, Status> {
        let (parameters, mut handle) = (self.parameters(), std::ptr::dangling_mut());
        for (key, value) in [c"Width", c"Height", c"OutWidth", c"OutHeight"].into_iter().zip([from, to].concat()) {
            parameters.set(key, value);
        }
        more(parameters);
        let status = call!((self.shim.create)(list, 1, parameters.as_raw(), &mut handle));
        assert_eq!(handle.is_null(), status != OK);
        if status == OK { Ok(Feature { handle, parameters }) } else { Err(status) }
    }

    pub fn evaluate(&self, list: *mut c_void, feature: Feature) -> Status {
        call!((self.shim.evaluate)(list, feature.handle, feature.parameters.as_raw(), null_mut()))
    }

    /// Wine cannot remove a device, so its answer is replaced.
    pub fn set_removed(&self, is_removed: bool) {
        static REMOVED: AtomicUsize = AtomicUsize::new(0);
        extern "system" fn reason(device: usize) -> u32 {
            if device == REMOVED.load(SeqCst) { 0x887A_0006 } else { 0 }
        }
        call!(d4r_d3d12::vtable::replace(&raw const self.gpu.raw.vtable().GetDeviceRemovedReason, reason as *const ()));
        REMOVED.store(if is_removed { self.gpu.raw.as_raw().addr() } else { 0 }, SeqCst);
    }

    pub fn release(&self, feature: Feature) -> Status {
        call!((self.shim.release)(feature.handle))
    }

    pub fn log(&self) -> String {
        read(&self.layout.folder.join("d4r_nvngx.log"))
    }

    #[track_caller]
    pub fn assert_logged(&self, words: &str) {
        assert!(self.log().contains(words), "{words:?} is not in:\n{}", self.log());
    }

    /// For words that one of the shim's own threads writes.
    #[track_caller]
    pub fn await_logged(&self, words: &str) {
        let start = Instant::now();
        while !self.log().contains(words) && start.elapsed() < Duration::from_secs(60) {
            thread::sleep(Duration::from_millis(20));
        }
        self.assert_logged(words);
    }

    /// What the stand-in core has been told.
    pub fn journal(&self) -> String {
        read(&self.layout.folder.join("standin_ngx.log"))
    }

    /// Fails unless the stand-in core has written these words.
    #[track_caller]
    pub fn assert_core_heard(&self, words: &str) {
        let journal = self.journal();
        assert!(journal.contains(words), "{words:?} is not in:\n{journal}");
    }

    /// Native launches, and translated ones.
    pub fn launches(&self) -> [u64; 2] {
        let counts = d4r_cuda_api::Driver::load(&self.layout.cuda()).unwrap().launch_counts().unwrap();
        [counts.native, counts.translated]
    }

    /// What HIP, ZLUDA, the core and the shim's hooks still hold.
    pub fn held(&self) -> [u64; 4] {
        [
            count(&hip_runtime_in(&self.layout.hip_root()), "standin_live_handles"),
            count(&self.layout.zluda(), "standin_zluda_live_handles"),
            count(&self.layout.core(), "standin_ngx_live_handles"),
            call!((self.shim.live_recordings)()),
        ]
    }
}

/// Holds a queue's later work back, as a game does that signals later.
pub struct Gate(ID3D12Fence);

impl Gate {
    pub fn on(game: &Game, queue: &Queue) -> Self {
        let fence = call!(game.gpu.raw.CreateFence(0, D3D12_FENCE_FLAG_NONE)).unwrap();
        call!(queue.raw.Wait(&fence, 1)).unwrap();
        Self(fence)
    }

    pub fn open(&self) {
        call!(self.0.Signal(1)).unwrap();
    }
}
