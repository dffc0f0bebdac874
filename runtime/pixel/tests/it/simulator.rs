//! The dist's code object on the simulator, with all of its checks on.

use d4r_pixel::{CODE_OBJECT, Launch};
use d4r_sim::{CodeObject, Device, Options};

pub struct Simulator(CodeObject);

impl Simulator {
    pub fn new(target: &str) -> Self {
        Self(CodeObject::read(d4r_harness::dist(&format!("kernels/{target}/{CODE_OBJECT}"))).unwrap())
    }

    /// Uploads two buffers, runs the launch that is made from their addresses, and downloads them.
    pub fn run(&self, buffers: &[Vec<u8>; 2], launch: impl FnOnce([u64; 2]) -> Launch) -> [Vec<u8>; 2] {
        let mut device = Device::new();
        let module = device.load(&self.0).unwrap();
        let addresses = buffers.each_ref().map(|bytes| device.upload(bytes).unwrap());
        let Launch { kernel, grid, block, arguments } = launch(addresses);
        let options = Options { shuffle: Some(1), ..Options::default() };
        device.launch(&module, kernel.to_str().unwrap(), grid, block, &arguments, &options).unwrap();
        [0, 1].map(|index| device.download(addresses[index], buffers[index].len()).unwrap())
    }
}
