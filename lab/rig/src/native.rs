//! A replacement kernel from `DIR/NAME.hsaco`, launched as the loader in `nvcuda.dll` would launch it.

use std::path::Path;

use d4r_hip::Geometry;
use d4r_hip::native::{self, Rules};

use crate::device::{Device, Program};
use crate::{Error, Result, read_file};

/// A loaded replacement, with its globals and the keys that it has been prepared for.
pub struct NativeKernel {
    entry: String,
    program: Box<dyn Program>,
    rules: Rules,
}

impl NativeKernel {
    /// Loads the replacement for `entry` from `folder`, and reads its loader symbols.
    pub fn load(device: &dyn Device, folder: &Path, entry: &str) -> Result<Self> {
        let path = folder.join(native::file_name(entry));
        if !path.exists() {
            return Err(Error::NoKernel(path));
        }
        let image = read_file(&path)?;
        Self::from_image(device, image, entry).map_err(|reason| Error::Load { path, reason: reason.into() })
    }

    fn from_image(device: &dyn Device, image: Vec<u8>, entry: &str) -> Result<Self> {
        let program = device.load(image)?;
        if !program.has_kernel(entry)? {
            return Err(d4r_hip::Error::NoKernel(entry.into()).into());
        }
        let rules = Rules::read(program.has_kernel(&native::preparation_name(entry))?, |name| program.global(name))?;
        Ok(Self { entry: entry.into(), program, rules })
    }

    /// What its loader symbols ask for.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The code object, for a look at its globals.
    pub fn program(&self) -> &dyn Program {
        &*self.program
    }

    /// One whole launch, where the caller asked for `asked`.
    pub fn launch(&mut self, asked: Geometry, arguments: &[u8]) -> Result<()> {
        self.prepare(arguments)?;
        self.launch_prepared(asked, arguments)
    }

    /// The first half of a launch: the preparation kernel, if it is due. Says whether it was.
    pub fn prepare(&mut self, arguments: &[u8]) -> Result<bool> {
        let mut ran = false;
        self.rules.prepare(arguments, |geometry| {
            ran = true;
            self.program.launch(&native::preparation_name(&self.entry), geometry, arguments)
        })?;
        Ok(ran)
    }

    /// The second half: the main kernel.
    pub fn launch_prepared(&self, asked: Geometry, arguments: &[u8]) -> Result<()> {
        self.program.launch(&self.entry, self.rules.geometry(asked), arguments)
    }
}
