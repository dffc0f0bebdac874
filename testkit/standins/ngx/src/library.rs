//! Makes a file that `d4r scan` and the stand-in core take for `nvngx_dlss.dll`.

use d4r_model::Layer;

/// A fatbin with the text as one LZ4 block of literals.
pub fn fatbin(text: &str) -> Vec<u8> {
    let extra = text.len() + 1 - 15;
    let mut payload = [&[0xF0][..], &vec![255; extra / 255], &[(extra % 255) as u8], text.as_bytes(), &[0]].concat();
    let packed = payload.len() as u64;
    payload.resize(payload.len().next_multiple_of(8), 0);
    let padded = payload.len() as u64;
    let header = [0x0010_0001_BA55_ED50, 64 + padded];
    let entry = [64 << 32 | 0x0101_0001, padded, packed, 89 << 32, 0, 0x2011, 0, text.len() as u64 + 1];
    header.iter().chain(&entry).flat_map(|word| word.to_le_bytes()).chain(payload).collect()
}

/// A module whose one kernel has a layer's name and parameter, and does nothing.
pub fn layer_module(layer: Layer) -> String {
    format!(
        ".version 8.4\n.target sm_89\n.address_size 64\n.extern .shared .align 16 .b8 tile[];\n\
         .visible .entry {}(.param .align 8 .b8 block[{}])\n{{\n\nret;\n}}\n",
        layer.entry(),
        layer.parameter_bytes()
    )
}

/// Any DLL, followed by a module for each layer and a file version.
pub fn dlss(any_dll: &[u8], version: [u16; 4]) -> Vec<u8> {
    let mut file = any_dll.to_vec();
    file.resize(file.len().next_multiple_of(8), 0);
    file.extend(Layer::all().flat_map(|layer| fatbin(&layer_module(layer))));
    let fixed = [0x04BD, 0xFEEF, 0, 1].into_iter().chain([1, 0, 3, 2].map(|index| version[index]));
    file.extend("VS_VERSION_INFO\0\0".encode_utf16().chain(fixed).flat_map(u16::to_le_bytes));
    file
}
