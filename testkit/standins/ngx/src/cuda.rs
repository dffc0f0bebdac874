//! CUDA and NVAPI as DLSS finds them: by name. NVAPI is sought in System32, where a loaded one counts too.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::mem::{ManuallyDrop, transmute};

use d4r_model::{Buffers, Case, F16, SplitMix64, TubeFlags};
use libloading::os::windows::{LOAD_LIBRARY_SEARCH_SYSTEM32, Library};

pub type Result<T> = std::result::Result<T, String>;

/// On x64 the caller cleans up, so one type fits every function.
type Function = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> i32;

fn export(library: &str, name: &str) -> Result<Function> {
    // SAFETY: System32 has neither library here, so nothing new is run.
    let loaded = unsafe { Library::load_with_flags(library, LOAD_LIBRARY_SEARCH_SYSTEM32) };
    let library = ManuallyDrop::new(loaded.map_err(|_| format!("{library} is not loaded"))?);
    // SAFETY: see `Function`. The library stays loaded.
    unsafe { library.get(name.as_bytes()).map(|symbol| *symbol) }.map_err(|_| format!("there is no {name}"))
}

fn call(name: &str, function: Function, given: &[u64]) -> Result<()> {
    let [a, b, c, d, e, f, g, h, i, j, k] = std::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
    // SAFETY: each caller passes what the function takes.
    match unsafe { function(a, b, c, d, e, f, g, h, i, j, k) } {
        0 => Ok(()),
        code => Err(format!("{name}: {code}")),
    }
}

fn at<T: ?Sized>(place: *const T) -> u64 {
    place.cast::<u8>().expose_provenance() as u64
}

/// Calls a function of CUDA 12.8 by its base name.
pub fn cu(name: &str, given: &[u64]) -> Result<()> {
    let (text, mut function) = (CString::new(name).expect("a name"), None::<Function>);
    call(name, export("nvcuda.dll", "cuGetProcAddress_v2")?, &[at(text.as_ptr()), at(&raw mut function), 12080])?;
    call(name, function.ok_or_else(|| format!("there is no {name}"))?, given)
}

/// Calls one whose first argument is its result.
fn made<const N: usize>(name: &str, given: &[u64]) -> Result<[u64; N]> {
    let mut out = [0; N];
    cu(name, &[&[at(&raw mut out)], given].concat()).map(|()| out)
}

/// Fails unless a context is current, and NVAPI reports an Ada card.
pub fn check_card() -> Result<()> {
    if made("cuCtxGetCurrent", &[])? == [0] {
        return Err("no context is current".into());
    }
    // SAFETY: that is the export's type.
    let query = unsafe {
        transmute::<Function, extern "C" fn(u32) -> Option<Function>>(export("nvapi64.dll", "nvapi_QueryInterface")?)
    };
    let nvapi = |name, id, given: &[u64]| call(name, query(id).ok_or_else(|| format!("there is no {name}"))?, given);
    let (mut cards, mut count, mut architecture) = ([0_u64; 64], 0_u32, [2 << 16 | 16, 0, 0, 0_u32]);
    nvapi("NvAPI_Initialize", 0x0150_E828, &[])?;
    nvapi("NvAPI_EnumPhysicalGPUs", 0xE5AC_921F, &[at(&raw mut cards), at(&raw mut count)])?;
    nvapi("NvAPI_GPU_GetArchInfo", 0xD826_5D24, &[cards[0], at(&raw mut architecture)])?;
    if (count, architecture[1]) == (1, 0x190) { Ok(()) } else { Err(format!("{count} cards, of {architecture:x?}")) }
}

/// A loaded module's one kernel.
pub struct Kernel {
    module: u64,
    function: u64,
}

impl Kernel {
    pub fn load(fatbin: &[u8], name: &str) -> Result<Self> {
        let ([module], name) = (made("cuModuleLoadData", &[at(fatbin)])?, CString::new(name).expect("a name"));
        let mut kernel = Self { module, function: 0 };
        [kernel.function] = made("cuModuleGetFunction", &[module, at(name.as_ptr())])?;
        Ok(kernel)
    }

    /// Runs a case with its buffers in the scratch memory.
    pub fn run(&self, case: &Case, scratch: u64) -> Result<Buffers> {
        let (layer, shape, mut buffers) = (case.layer(), case.shape(), case.inputs());
        buffers.extend(layer.outputs(shape).map(|(role, field)| (role, vec![0; field.bytes()])));
        let (mut addresses, mut next) = (BTreeMap::new(), scratch);
        for (&role, bytes) in &buffers {
            cu("cuMemcpyHtoD", &[next, at(&bytes[..]), bytes.len() as u64])?;
            addresses.insert(role, next);
            next += bytes.len().next_multiple_of(256) as u64;
        }
        let block = layer.parameters(shape, &addresses, TubeFlags::default(), &mut SplitMix64::new(case.seed()));
        let (size, geometry) = (block.len(), [shape.grid(), layer.block()].concat().into_iter().map(u64::from));
        let extra = [1, at(&block[..]), 2, at(&raw const size), 0];
        cu(
            "cuLaunchKernel",
            &Vec::from_iter([self.function].into_iter().chain(geometry).chain([0, 0, 0, at(&extra)])),
        )?;
        buffers.retain(|role, _| role.is_written());
        for (role, bytes) in &mut buffers {
            cu("cuMemcpyDtoH", &[at(bytes.as_mut_ptr()), addresses[role], bytes.len() as u64])?;
        }
        Ok(buffers)
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        let _ = cu("cuModuleUnload", &[self.module]);
    }
}

/// The array behind a texture or a surface.
pub struct Image {
    array: u64,
    pub size: [u32; 2],
    pub channels: usize,
    is_half: bool,
    /// Its format and how it is sampled, for the log.
    pub kind: String,
}

impl Image {
    /// Asks what an object is: first as a texture, then as a surface.
    pub fn of(object: u64) -> Result<Self> {
        let (resource, sampling) = match made::<18>("cuTexObjectGetResourceDesc", &[object]) {
            Ok(resource) => {
                let [modes, filter, flags, ..] = made::<13>("cuTexObjectGetTextureDesc", &[object])?;
                let clamps = modes == 1 << 32 | 1 && flags as u32 == 2;
                (
                    resource,
                    if !clamps {
                        "unclamped"
                    } else if filter >> 32 == 1 {
                        "linear"
                    } else {
                        "point"
                    },
                )
            }
            Err(_) => (made("cuSurfObjectGetResourceDesc", &[object])?, "surface"),
        };
        let [width, height, format] = made("cuArrayGetDescriptor", &[resource[1]])?;
        let (is_half, channels) = (format as u32 == 16, (format >> 32) as usize);
        let kind = format!("{}{channels} {sampling} {width}x{height}", if is_half { "half" } else { "float" });
        Ok(Self { array: resource[1], size: [width as u32, height as u32], channels, is_half, kind })
    }

    fn row_bytes(&self) -> u64 {
        u64::from(self.size[0]) * self.channels as u64 * if self.is_half { 2 } else { 4 }
    }

    /// Copies between the array and rows on the host or the device: each half of `CUDA_MEMCPY2D` has seven words.
    fn copy(&self, [kind, host, device]: [u64; 3], is_read: bool) -> Result<()> {
        let (array, rows) = ([0, 0, 3, 0, 0, self.array, 0], [0, 0, kind, host, device, 0, self.row_bytes()]);
        let ends = if is_read { [array, rows] } else { [rows, array] };
        cu("cuMemcpy2D", &[at(&[ends.as_flattened(), &[self.row_bytes(), self.size[1].into()]].concat()[..])])
    }

    pub fn read(&self) -> Result<Vec<f32>> {
        let mut bytes = vec![0; self.row_bytes() as usize * self.size[1] as usize];
        self.copy([1, at(bytes.as_mut_ptr()), 0], true)?;
        Ok(match self.is_half {
            true => bytes.as_chunks().0.iter().map(|&half| F16::from_bits(u16::from_le_bytes(half)).to_f32()).collect(),
            false => bytes.as_chunks().0.iter().map(|&float| f32::from_le_bytes(float)).collect(),
        })
    }

    /// The last step is only queued, as DLSS's last kernel is.
    pub fn write(&self, values: &[f32], scratch: u64) -> Result<()> {
        let bytes: Vec<_> = values.iter().flat_map(|&value| F16::from_f32(value).to_bits().to_le_bytes()).collect();
        if bytes.len() as u64 != self.row_bytes() * u64::from(self.size[1]) {
            return Err(format!("the output is {}", self.kind));
        }
        cu("cuMemcpyHtoD", &[scratch, at(&bytes[..]), bytes.len() as u64])?;
        self.copy([2, 0, scratch], false)
    }
}
