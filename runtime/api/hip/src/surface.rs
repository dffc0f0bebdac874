//! Surface objects over arrays that another library owns.

use crate::{DevicePtr, Error, Runtime};

/// HIP's surface object: an address that the GPU can read, with the image's descriptor first.
#[derive(Debug)]
pub struct Surface {
    runtime: Runtime,
    object: DevicePtr,
}

impl Surface {
    /// A surface over a whole array.
    ///
    /// # Safety
    /// `array` must be a `hipArray_t` that lives for as long as a kernel uses the surface.
    pub unsafe fn new(runtime: &Runtime, array: u64) -> Result<Self, Error> {
        // A `hipResourceDesc` whose type, 0, means an array.
        let (mut object, resource) = (DevicePtr::default(), [0, array, 0, 0, 0, 0, 0, 0]);
        // SAFETY: `object` is writable, and the array is the caller's promise.
        unsafe { runtime.surface_create(&mut object, &resource) }?;
        Ok(Self { runtime: runtime.clone(), object })
    }

    /// What the GPU's image instructions take.
    pub fn image_descriptor(&self) -> Result<[u8; 48], Error> {
        let mut bytes = [0; 48];
        // SAFETY: both sides have that many bytes.
        unsafe { self.runtime.copy_to_host(bytes.as_mut_ptr(), self.object, bytes.len()) }.map(|()| bytes)
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: this is the only owner. A failure leaves nothing to do.
        let _ = unsafe { self.runtime.surface_destroy(self.object) };
    }
}
