//! The probe kernels through Vulkan, which needs only the display driver. That tells a broken driver from a broken HIP.

mod compute;
mod driver;

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;

use ash::vk;
use serde_json::{Value, json};

use self::compute::{Compute, Shared};
use self::driver::{Adapter, Driver};
use crate::doctor::probe::{Launch, Prober, ROUNDS, Round};
use crate::doctor::{Context, Kind, Part, Stop, Verdict};
use crate::files;

const AMD: u32 = 0x1002;
const SHADERS: [&str; 3] = ["probe_vector_add", "probe_scale_add_exp", "probe_row_sum"];

struct Shaders {
    compute: Compute,
    pipelines: BTreeMap<&'static str, vk::Pipeline>,
}

impl Shaders {
    fn load(compute: Compute, folder: &Path) -> Result<Self, Stop> {
        let pipeline = |name| {
            let path = folder.join(format!("{name}.spv"));
            let code =
                ash::util::read_spv(&mut Cursor::new(files::read(&path)?)).map_err(files::failed("read", &path))?;
            Ok((name, compute.pipeline(&code)?))
        };
        Ok(Self { pipelines: SHADERS.into_iter().map(pipeline).collect::<Result<_, Stop>>()?, compute })
    }
}

impl Prober for Shaders {
    type Memory = Shared;

    fn upload(&self, bytes: &[u8]) -> Result<(Shared, u64), Stop> {
        let mut memory = self.compute.allocate(bytes.len())?;
        memory.bytes().copy_from_slice(bytes);
        let address = memory.address;
        Ok((memory, address))
    }

    fn run(&self, (kernel, groups, arguments): Launch, memory: &mut Shared, bytes: &mut [u8]) -> Result<(), Stop> {
        self.compute.dispatch(self.pipelines[kernel], [groups, 1, 1], arguments)?;
        bytes.copy_from_slice(memory.bytes());
        Ok(())
    }
}

fn facts(adapter: &Adapter) -> Value {
    json!({
        "device": adapter.name, "pci_id": adapter.pci_id(), "version": adapter.version(), "driver": adapter.driver,
        "luid": adapter.luid.map(|luid| luid.to_string()), "pci": adapter.pci.map(|pci| pci.to_string()),
        "software": adapter.is_software(), "subgroup_size": adapter.subgroup_size, "cooperative_matrices": adapter.matrices,
    })
}

pub fn run(context: &Context) -> Verdict {
    let folder = context.need(Part::Dist)?.join("shaders");
    context.step("starting Vulkan");
    let driver = Driver::start()?.map_err(|why| Stop::skip(why).remedy("install the display driver"))?;
    let adapters = driver.adapters()?;
    context.fact("adapters", Value::from_iter(adapters.iter().map(facts)));
    // HIP is not asked, since it may be what is broken. AMD's discrete card is the one that it would take.
    let rank =
        |one: &&Adapter| (!one.is_software(), one.id[0] == AMD, one.kind == vk::PhysicalDeviceType::DISCRETE_GPU);
    let adapter = adapters.iter().rev().max_by_key(rank).ok_or_else(|| Stop::skip("Vulkan lists no device"))?;
    context.ran_on(&adapter.name, if adapter.is_software() { Kind::Software } else { Kind::Hardware });
    context.headline("Vulkan", format_args!("{adapter}, {}", adapter.driver));
    if let Some(lack) = adapter.lacks {
        return Err(Stop::skip(format!("{adapter} lacks {lack}")));
    }
    context.step("compiling the shaders");
    let shaders = Shaders::load(Compute::open(&driver, adapter)?, &folder)?;
    context.step("running the shaders");
    (0..ROUNDS).map(Round::new).try_for_each(|round| round.run_floats(&shaders))?;
    let (size, forms) = (adapter.subgroup_size, adapter.matrices.len());
    Ok(format!("{adapter}, subgroups of {size}, {forms} matrix forms: 3 shaders match the CPU in {ROUNDS} rounds"))
}
