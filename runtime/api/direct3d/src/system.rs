//! Direct3D's entry points, from the system's own folder and only when they are needed.
//!
//! An import would be searched for beside the program first, and in a game's folder `dxgi.dll` is OptiScaler.

use std::ffi::{CStr, c_char, c_void};
use std::{mem, ptr};

use windows::Wdk::Graphics::Direct3D::*;
use windows::Win32::Foundation::{LUID, NTSTATUS};
use windows::Win32::Graphics::Direct3D::{D3D_FEATURE_LEVEL, D3D_FEATURE_LEVEL_11_0, ID3DBlob};
use windows::Win32::Graphics::Direct3D12::{D3D_ROOT_SIGNATURE_VERSION, D3D12_ROOT_SIGNATURE_DESC, ID3D12Device};
use windows::Win32::Graphics::Dxgi::IDXGIFactory4;
use windows::Win32::System::LibraryLoader::{GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW};
use windows::core::{GUID, HRESULT, HSTRING, IUnknown, Interface, PCSTR};

use crate::{Named, Result, created};

type Blob = *mut Option<ID3DBlob>;
type Unused = *const c_void;

/// `D3DCompile`.
pub type Compile = unsafe extern "system" fn(
    *const u8,
    usize,
    Unused,
    Unused,
    Unused,
    *const c_char,
    *const c_char,
    u32,
    u32,
    Blob,
    Blob,
) -> HRESULT;
/// `D3D12SerializeRootSignature`.
pub type Serialise =
    unsafe extern "system" fn(*const D3D12_ROOT_SIGNATURE_DESC, D3D_ROOT_SIGNATURE_VERSION, Blob, Blob) -> HRESULT;

/// A function of a system library, which stays loaded. `F` must be its type.
unsafe fn function<F>(library: &'static str, name: &CStr) -> Result<F> {
    // SAFETY: the names are terminated, and the caller vouches for the type.
    unsafe {
        let module = LoadLibraryExW(&HSTRING::from(library), None, LOAD_LIBRARY_SEARCH_SYSTEM32).named(library)?;
        let address = GetProcAddress(module, PCSTR(name.as_ptr().cast()));
        Ok(mem::transmute_copy(&address.ok_or_else(windows::core::Error::from_thread).named(library)?))
    }
}

pub fn compiler() -> Result<Compile> {
    // SAFETY: the type is that of `d3dcompiler.h`.
    unsafe { function("d3dcompiler_47.dll", c"D3DCompile") }
}

pub fn serialiser() -> Result<Serialise> {
    // SAFETY: the type is that of `d3d12.h`.
    unsafe { function("d3d12.dll", c"D3D12SerializeRootSignature") }
}

pub fn create_device(adapter: Option<&IUnknown>) -> Result<ID3D12Device> {
    type Create =
        unsafe extern "system" fn(*mut c_void, D3D_FEATURE_LEVEL, &GUID, &mut Option<ID3D12Device>) -> HRESULT;
    let adapter = adapter.map_or(ptr::null_mut(), Interface::as_raw);
    // SAFETY: the type is that of `d3d12.h`, and the adapter is live or null.
    unsafe {
        let create: Create = function("d3d12.dll", c"D3D12CreateDevice")?;
        created("D3D12CreateDevice", |out| create(adapter, D3D_FEATURE_LEVEL_11_0, &ID3D12Device::IID, out).ok())
    }
}

/// DXGI's list of adapters.
pub fn factory() -> Result<IDXGIFactory4> {
    type Create = unsafe extern "system" fn(&GUID, &mut Option<IDXGIFactory4>) -> HRESULT;
    // SAFETY: the type is that of `dxgi.h`.
    unsafe {
        let create: Create = function("dxgi.dll", c"CreateDXGIFactory1")?;
        created("CreateDXGIFactory1", |out| create(&IDXGIFactory4::IID, out).ok())
    }
}

/// An adapter's bus and device on the PCI bus, from the kernel. DXGI does not say, and other mods falsify what it does.
pub fn pci_address(adapter: LUID) -> Result<[u32; 2]> {
    type Call<T> = unsafe extern "system" fn(&mut T) -> NTSTATUS;
    let (mut opened, mut address) =
        (D3DKMT_OPENADAPTERFROMLUID { AdapterLuid: adapter, hAdapter: 0 }, D3DKMT_ADAPTERADDRESS::default());
    // SAFETY: the types are those of `d3dkmthk.h`, and the query has room for its answer.
    unsafe {
        let open: Call<D3DKMT_OPENADAPTERFROMLUID> = function("gdi32.dll", c"D3DKMTOpenAdapterFromLuid")?;
        let query: Call<D3DKMT_QUERYADAPTERINFO> = function("gdi32.dll", c"D3DKMTQueryAdapterInfo")?;
        let close: Call<D3DKMT_CLOSEADAPTER> = function("gdi32.dll", c"D3DKMTCloseAdapter")?;
        open(&mut opened).ok().named("D3DKMTOpenAdapterFromLuid")?;
        let answered = query(&mut D3DKMT_QUERYADAPTERINFO {
            hAdapter: opened.hAdapter,
            Type: KMTQAITYPE_ADAPTERADDRESS,
            pPrivateDriverData: (&raw mut address).cast(),
            PrivateDriverDataSize: size_of_val(&address) as u32,
        });
        let _ = close(&mut D3DKMT_CLOSEADAPTER { hAdapter: opened.hAdapter });
        answered.ok().named("D3DKMTQueryAdapterInfo")?;
    }
    Ok([address.BusNumber, address.DeviceNumber])
}
