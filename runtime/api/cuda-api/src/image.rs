//! Two-dimensional arrays, each with the texture or surface that kernels know it by.

use std::ptr;

use d4r_hip::DevicePtr;

use crate::abi::{Array3dDescriptor, Copy2d, Handle, ResourceDescriptor, Side, TextureDescriptor};
use crate::{Context, Driver, Error};

/// `CUDA_ARRAY3D_SURFACE_LDST`.
const SURFACE_ACCESS: u32 = 2;
/// `CU_TR_ADDRESS_MODE_CLAMP`.
const CLAMP: u32 = 1;
/// `CU_TRSF_NORMALIZED_COORDINATES`.
const NORMALISED_COORDINATES: u32 = 2;

/// The type of one channel. The number is its `CUarray_format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// 16-bit float.
    Half = 0x10,
    /// 32-bit float.
    Float = 0x20,
}

/// The size and format of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// The type of each channel.
    pub element: Element,
    /// 1, 2 or 4.
    pub channels: u32,
}

impl Shape {
    /// The bytes of a row with no padding.
    pub fn row_bytes(self) -> usize {
        self.width as usize * self.channels as usize * if self.element == Element::Half { 2 } else { 4 }
    }

    /// The bytes of all rows with no padding.
    pub fn bytes(self) -> usize {
        self.row_bytes() * self.height as usize
    }
}

/// How kernels reach an image. Textures clamp, and take coordinates from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A texture that gives the nearest pixel.
    Point,
    /// A texture that blends four pixels.
    Linear,
    /// A surface, which can be written.
    Surface,
}

/// An array and its texture or surface.
#[derive(Debug)]
pub struct Image {
    driver: Driver,
    shape: Shape,
    access: Access,
    array: Handle,
    /// Boxed, because NGX takes the handle's address. Null until the object exists.
    object: Box<Handle>,
}

impl Image {
    /// Creates an image whose content is undefined.
    pub fn new(context: &Context, shape: Shape, access: Access) -> Result<Self, Error> {
        Self::with_format(context, shape, access, (shape.element as u32, shape.channels))
    }

    /// The same with any `CUarray_format` and channel count, whose pixels must have as many bytes as the shape's.
    pub fn with_format(context: &Context, shape: Shape, access: Access, format: (u32, u32)) -> Result<Self, Error> {
        let driver = &context.driver;
        let descriptor = Array3dDescriptor {
            width: shape.width as usize,
            height: shape.height as usize,
            depth: 0,
            format: format.0,
            channels: format.1,
            flags: if access == Access::Surface { SURFACE_ACCESS } else { 0 },
        };
        let (mut array, mut object) = (Handle::NULL, Handle::NULL);
        // SAFETY: the descriptor is whole, and `array` is writable.
        unsafe { driver.array_create(&mut array, &descriptor) }?;
        let mut image = Self { driver: driver.clone(), shape, access, array, object: Box::default() };

        let resource = ResourceDescriptor { kind: ResourceDescriptor::ARRAY, handle: array, ..Default::default() };
        let mut sampling = TextureDescriptor::default();
        let filter = u32::from(access == Access::Linear);
        sampling.0[..5].copy_from_slice(&[CLAMP, CLAMP, CLAMP, filter, NORMALISED_COORDINATES]);
        // SAFETY: the descriptors are whole, and `object` is writable.
        unsafe {
            match access {
                Access::Surface => driver.surface_create(&mut object, &resource),
                _ => driver.texture_create(&mut object, &resource, &sampling, ptr::null()),
            }
        }?;
        *image.object = object;
        Ok(image)
    }

    /// Its size and format.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The texture or surface. The reference keeps its address when the image moves.
    pub fn object(&self) -> &Handle {
        &self.object
    }

    /// Fills it from rows on the device that lie `pitch` bytes apart.
    ///
    /// # Safety
    /// The rows are there.
    pub unsafe fn copy_from_device(&self, device: DevicePtr, pitch: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(Side { kind: Side::DEVICE, device, pitch, ..Default::default() }, self.side()) }
    }

    /// Copies it to rows on the device that lie `pitch` bytes apart.
    ///
    /// # Safety
    /// The rows are there.
    pub unsafe fn copy_to_device(&self, device: DevicePtr, pitch: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(self.side(), Side { kind: Side::DEVICE, device, pitch, ..Default::default() }) }
    }

    /// Fills it from rows with no padding.
    pub fn write(&self, rows: &[u8]) -> Result<(), Error> {
        if rows.len() != self.shape.bytes() {
            return Err(Error::Size { needed: self.shape.bytes(), found: rows.len() });
        }
        // SAFETY: `rows` has the image's size.
        unsafe { self.copy(self.host_side(rows.as_ptr() as usize), self.side()) }
    }

    /// Its rows, with no padding.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        let mut rows = vec![0; self.shape.bytes()];
        // SAFETY: `rows` has the image's size.
        unsafe { self.copy(self.side(), self.host_side(rows.as_mut_ptr() as usize)) }?;
        Ok(rows)
    }

    fn side(&self) -> Side {
        Side { kind: Side::ARRAY, array: self.array, ..Default::default() }
    }

    fn host_side(&self, host: usize) -> Side {
        Side { kind: Side::HOST, host, pitch: self.shape.row_bytes(), ..Default::default() }
    }

    unsafe fn copy(&self, from: Side, to: Side) -> Result<(), Error> {
        let copy = Copy2d { from, to, width: self.shape.row_bytes(), height: self.shape.height as usize };
        // SAFETY: the caller vouches for the side that is not the array.
        unsafe { self.driver.copy_2d(&copy) }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: both are ours, and the object goes before its array.
        unsafe {
            let _ = match (*self.object, self.access) {
                (Handle::NULL, _) => Ok(()),
                (surface, Access::Surface) => self.driver.surface_destroy(surface),
                (texture, _) => self.driver.texture_destroy(texture),
            };
            let _ = self.driver.array_destroy(self.array);
        }
    }
}
