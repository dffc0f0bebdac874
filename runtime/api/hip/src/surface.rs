//! Surface objects over arrays that another library owns.

use crate::{DevicePtr, Error, Runtime};

/// HIP's surface object: host memory that the GPU can read too, with the image's descriptor first.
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
        // SAFETY: the object is alive, and starts with these bytes. A copy by HIP would wait for the null stream.
        Ok(unsafe { std::ptr::with_exposed_provenance::<[u8; 48]>(self.object.0 as usize).read() })
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: this is the only owner. A failure leaves nothing to do.
        let _ = unsafe { self.runtime.surface_destroy(self.object) };
    }
}
