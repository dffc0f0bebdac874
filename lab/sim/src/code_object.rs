//! Reads a `.hsaco`: its segments, relocations, symbols and metadata, and its code, which is decoded here once.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, elf};
use object::{RelocationFlags, RelocationTarget, SymbolKind};
use serde::Deserialize;

use crate::chip::Chip;
use crate::error::{Error, Result};
use crate::isa::{Listing, Program};
use crate::kernel::{Descriptor, Kernel};

type Elf<'a> = ElfFile64<'a, LittleEndian>;

const NT_AMDGPU_METADATA: elf::NoteType = elf::NoteType(32);
const R_AMDGPU_ABS64: elf::RelocationType = elf::RelocationType(3);
const R_AMDGPU_RELATIVE64: elf::RelocationType = elf::RelocationType(13);
const LARGEST_IMAGE: u64 = 1 << 31;

/// A device variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    /// The symbol's name.
    pub name: String,
    /// Its address within the code object.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
}

pub struct Segment {
    pub offset: u64,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

/// The 64-bit word at `place` must hold the loaded address of `target`.
pub struct Relocation {
    pub place: u64,
    pub target: u64,
}

pub struct Image {
    chip: Chip,
    kernels: Vec<Kernel>,
    globals: Vec<Global>,
    pub segments: Vec<Segment>,
    pub relocations: Vec<Relocation>,
    pub program: Program,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.target")]
    target: String,
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<Kernel>,
}

/// A parsed and decoded code object. Clones share it.
#[derive(Clone)]
pub struct CodeObject(pub(crate) Arc<Image>);

impl std::fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kernels: Vec<_> = self.kernels().iter().map(|kernel| &kernel.name).collect();
        f.debug_struct("CodeObject").field("target", &self.target()).field("kernels", &kernels).finish()
    }
}

fn malformed(reason: impl Display) -> Error {
    Error::Malformed(reason.to_string())
}

impl CodeObject {
    /// Reads and parses a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&std::fs::read(&path).map_err(|error| Error::Read(path.as_ref().into(), error))?)
    }

    /// Parses a code object. Every instruction in it must be known, whether or not it would run.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let file = Elf::parse(bytes).map_err(malformed)?;
        let header = file.elf_header();
        if header.e_machine(LittleEndian) != elf::EM_AMDGPU || header.e_type(LittleEndian) != elf::ET_DYN {
            return Err(malformed("it is not a linked AMDGPU object"));
        }
        let Metadata { target, mut kernels } = metadata(&file)?;
        let target = target.rsplit_once("--").map_or(&*target, |(_, processor)| processor);
        let chip = Chip::named(target).ok_or_else(|| Error::Target(target.into()))?;

        let segments = segments(&file)?;
        let program = match file.section_by_name(".text") {
            Some(text) if text.address() < LARGEST_IMAGE => {
                Program::decode(chip, text.address(), text.data().map_err(malformed)?)?
            }
            _ => Program::default(),
        };
        let mut globals = globals(&file, &segments)?;
        for kernel in &mut kernels {
            let broken = |what| malformed(format!("kernel {} {what}", kernel.name));
            let index = globals.iter().position(|global| global.name == kernel.symbol);
            let symbol = globals.remove(index.ok_or_else(|| broken("has no descriptor"))?);
            let bytes = slice(&segments, symbol.offset, Descriptor::SIZE);
            let descriptor =
                Descriptor::parse(chip, symbol.offset, bytes.ok_or_else(|| broken("has a short descriptor"))?);
            program.index_of(descriptor.entry).ok_or_else(|| broken("starts outside the code"))?;
            let end = kernel.arguments.iter().map(|argument| u64::from(argument.offset) + u64::from(argument.size));
            if end.max() > Some(kernel.kernarg_bytes.into()) {
                return Err(broken("has an argument outside its argument bytes"));
            }
            kernel.descriptor = descriptor;
        }
        let relocations = relocations(&file, &segments)?;
        Ok(Self(Arc::new(Image { chip, kernels, globals, segments, relocations, program })))
    }

    /// The name of its chip, such as `gfx1201`.
    pub fn target(&self) -> &str {
        self.0.chip.name()
    }

    /// The chip that it is built for.
    pub fn chip(&self) -> Chip {
        self.0.chip
    }

    /// All kernels.
    pub fn kernels(&self) -> &[Kernel] {
        &self.0.kernels
    }

    /// One kernel.
    pub fn kernel(&self, name: &str) -> Result<&Kernel> {
        self.kernels().iter().find(|kernel| kernel.name == name).ok_or_else(|| Error::NoKernel(name.into()))
    }

    /// All exported variables.
    pub fn globals(&self) -> &[Global] {
        &self.0.globals
    }

    /// One exported variable.
    pub fn global(&self, name: &str) -> Option<&Global> {
        self.globals().iter().find(|global| global.name == name)
    }

    /// A variable's initial bytes, before relocation.
    pub fn global_bytes(&self, name: &str) -> Option<&[u8]> {
        self.global(name).and_then(|global| slice(&self.0.segments, global.offset, global.size))
    }

    /// The initial value of a variable, if it exists and has four bytes.
    pub fn global_u32(&self, name: &str) -> Option<u32> {
        Some(u32::from_le_bytes(self.global_bytes(name)?.try_into().ok()?))
    }

    /// The code as the decoder sees it.
    pub fn listing(&self) -> impl Iterator<Item = Listing> {
        self.0.program.instructions.iter().map(Listing::from)
    }
}

fn slice(segments: &[Segment], offset: u64, len: u64) -> Option<&[u8]> {
    segments
        .iter()
        .find_map(|segment| segment.bytes.get(offset.checked_sub(segment.offset)? as usize..)?.get(..len as usize))
}

fn metadata(file: &Elf) -> Result<Metadata> {
    for header in file.elf_program_headers() {
        let Some(mut notes) = header.notes(LittleEndian, file.data()).map_err(malformed)? else { continue };
        while let Some(note) = notes.next().map_err(malformed)? {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == NT_AMDGPU_METADATA {
                return rmp_serde::from_slice(note.desc()).map_err(|error| malformed(format!("its metadata: {error}")));
            }
        }
    }
    Err(malformed("it has no AMDGPU metadata"))
}

fn segments(file: &Elf) -> Result<Vec<Segment>> {
    let mut segments: Vec<Segment> = Vec::new();
    for header in file.elf_program_headers().iter().filter(|header| header.p_type(LittleEndian) == elf::PT_LOAD) {
        let (offset, size) = (header.p_vaddr(LittleEndian), header.p_memsz(LittleEndian));
        let data = header.data(LittleEndian, file.data()).map_err(|()| malformed("a segment is cut short"))?;
        let free = segments.last().map_or(0, |last| last.offset + last.bytes.len() as u64);
        if offset < free || offset.saturating_add(size) > LARGEST_IMAGE || data.len() as u64 > size {
            return Err(malformed("its segments overlap or are too large"));
        }
        let mut bytes = vec![0; size as usize];
        bytes[..data.len()].copy_from_slice(data);
        segments.push(Segment { offset, bytes, writable: header.p_flags(LittleEndian) & elf::PF_W == elf::PF_W });
    }
    Ok(segments)
}

fn globals(file: &Elf, segments: &[Segment]) -> Result<Vec<Global>> {
    let variables = file.dynamic_symbols().filter(|symbol| symbol.kind() == SymbolKind::Data && symbol.is_definition());
    variables
        .map(|symbol| {
            let (name, offset, size) = (symbol.name().map_err(malformed)?, symbol.address(), symbol.size());
            slice(segments, offset, size).ok_or_else(|| malformed(format!("{name} lies outside the segments")))?;
            Ok(Global { name: name.into(), offset, size })
        })
        .collect()
}

fn relocations(file: &Elf, segments: &[Segment]) -> Result<Vec<Relocation>> {
    let resolve = |(place, relocation): (u64, object::Relocation)| {
        let base = match (relocation.flags(), relocation.target(), file.dynamic_symbol_table()) {
            (RelocationFlags::Elf { r_type: R_AMDGPU_RELATIVE64 }, ..) => 0,
            (RelocationFlags::Elf { r_type: R_AMDGPU_ABS64 }, RelocationTarget::Symbol(index), Some(symbols)) => {
                let symbol = symbols.symbol_by_index(index).map_err(malformed)?;
                if symbol.is_undefined() {
                    return Err(malformed(format!("it needs {}, which it lacks", symbol.name().map_err(malformed)?)));
                }
                symbol.address()
            }
            (flags, ..) => return Err(malformed(format!("the relocation at {place:#x} is unknown: {flags:?}"))),
        };
        slice(segments, place, 8).ok_or_else(|| malformed("a relocation lies outside the segments"))?;
        Ok(Relocation { place, target: base.wrapping_add_signed(relocation.addend()) })
    };
    file.dynamic_relocations().into_iter().flatten().map(resolve).collect()
}
