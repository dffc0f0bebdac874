//! Made-up DLLs and programs: headers, and one section with the tables and text that evidence is taken from.

pub const X64: u16 = 0x8664;
pub const X86: u16 = 0x14C;
pub const ARM64: u16 = 0xAA64;
const SECTION: usize = 0x1000;

#[derive(Clone, Copy)]
pub struct Pe<'a> {
    pub machine: u16,
    pub imports: &'a [&'a str],
    pub exports: &'a [&'a str],
    pub text: &'a str,
    /// The name in its version resource.
    pub original_name: Option<&'a str>,
    pub version: Option<[u16; 4]>,
    /// The bytes of a signature after the section.
    pub signature: usize,
}

pub const PE: Pe =
    Pe { machine: X64, imports: &[], exports: &[], text: "", original_name: None, version: None, signature: 0 };

fn words(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|&value| (value as u32).to_le_bytes()).collect()
}

fn wide(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

impl Pe<'_> {
    /// The section, and the address and size of its tables of exports and imports.
    fn section(&self) -> (Vec<u8>, [usize; 4]) {
        let mut body = Vec::new();
        let mut add = |bytes: &[u8]| {
            let address = SECTION + body.len();
            body.extend(bytes);
            body.resize(body.len().next_multiple_of(8) + 8, 0);
            address
        };
        add(self.text.as_bytes());
        let names: Vec<_> = self.exports.iter().map(|name| add(name.as_bytes())).collect();
        let (count, pointers) = (names.len(), add(&words(&names)));
        let (code, ordinals) = (add(&words(&vec![1; count])), add(&vec![0; 2 * count]));
        // A reader takes the names only from within the directory's own range, so that comes first.
        let thunks = add(&[0; 8]);
        let descriptors: Vec<_> =
            self.imports.iter().flat_map(|dll| [thunks, 0, 0, add(dll.as_bytes()), thunks]).collect();
        let imports = add(&words(&[&descriptors[..], &[0; 5]].concat()));
        if self.version.is_some() || self.original_name.is_some() {
            let version = self.version.unwrap_or_default();
            let fixed = [0x04BD, 0xFEEF, 0, 1].into_iter().chain([1, 0, 3, 2].map(|index| version[index]));
            add(&[wide("VS_VERSION_INFO\0\0"), fixed.flat_map(u16::to_le_bytes).collect()].concat());
            self.original_name.map(|name| add(&wide(&format!("OriginalFilename\0{name}"))));
        }
        let directory = words(&[0, 0, 0, 0, 1, count, count, code, pointers, ordinals]);
        let exports = if count == 0 { [0, 0] } else { [SECTION - directory.len(), body.len() + directory.len()] };
        ([directory, body].concat(), [exports[0], exports[1], imports, 20 * (self.imports.len() + 1)])
    }

    pub fn bytes(&self) -> Vec<u8> {
        let ((mut section, tables), is_32) = (self.section(), self.machine == X86);
        section.resize(section.len().next_multiple_of(4096), 0);
        let (directories, end) = (if is_32 { 184 } else { 200 }, 512 + section.len());
        let mut file = vec![0; 512];
        for (at, bytes) in [
            (0, b"MZ".into()),
            (60, words(&[64, 0x4550, 1 << 16 | usize::from(self.machine)])),
            (84, words(&[directories + 128 - 88, if is_32 { 0x10B } else { 0x20B }])),
            (directories - 4, words(&[&[16], &tables[..]].concat())),
            (directories + 32, words(&[if self.signature == 0 { 0 } else { end }, self.signature])),
            (directories + 136, words(&[section.len(), SECTION - 40, section.len(), 512])),
        ] {
            file[at..][..bytes.len()].copy_from_slice(&bytes);
        }
        [file, section, vec![1; self.signature]].concat()
    }
}

/// A program for x64 that imports these.
pub fn program(imports: &[&str]) -> Vec<u8> {
    Pe { imports, ..PE }.bytes()
}

/// A stock OptiScaler that takes providers. `build` tells one from another.
pub fn stock(build: &str) -> Vec<u8> {
    let text = &format!("OptiScaler OptiPluginInit {build}");
    Pe { text, exports: &["NVSDK_NGX_D3D12_Init"], original_name: Some("OptiScaler.dll"), ..PE }.bytes()
}

pub fn old_optiscaler() -> Vec<u8> {
    Pe { text: "OptiScaler 0.9.4", ..PE }.bytes()
}

pub fn zluda(build: &str) -> Vec<u8> {
    Pe { text: &format!("zluda {build}"), exports: &["cuInit"], imports: &["amdhip64_7.dll"], ..PE }.bytes()
}

pub fn core() -> Vec<u8> {
    Pe { exports: &["NVSDK_NGX_CUDA_Init"], version: Some([32, 0, 16, 1714]), signature: 600, ..PE }.bytes()
}

pub fn dlss(version: [u16; 4]) -> Vec<u8> {
    standin_ngx::library::dlss(&Pe { exports: &["NVSDK_NGX_CUDA_Init"], ..PE }.bytes(), version)
}
