//! Vulkan's loader, and what it says of each device.

use std::ffi::CStr;
use std::fmt;

use ash::{ext, khr, vk};
use d4r_hip::{Luid, PciAddress};

/// The shaders take buffers by address, which came with this version.
pub const NEEDED_VERSION: u32 = vk::API_VERSION_1_2;

/// A Vulkan call that failed.
#[derive(Debug, thiserror::Error)]
#[error("{call} failed with {}: {code}", code.as_raw())]
pub struct Failed {
    pub call: &'static str,
    pub code: vk::Result,
}

/// For `map_err`: names the call.
pub fn failed(call: &'static str) -> impl Fn(vk::Result) -> Failed {
    move |code| Failed { call, code }
}

/// The loader and an instance. Both stay until the process ends, as a driver may have started threads.
pub struct Driver {
    entry: &'static ash::Entry,
    pub instance: ash::Instance,
}

/// One device, as its driver describes it.
pub struct Adapter {
    pub handle: vk::PhysicalDevice,
    pub name: String,
    pub kind: vk::PhysicalDeviceType,
    /// The PCI ids of its maker and its model.
    pub id: [u32; 2],
    pub version: u32,
    /// The rest is known only from [`NEEDED_VERSION`] on.
    pub driver: String,
    pub luid: Option<Luid>,
    pub pci: Option<PciAddress>,
    pub subgroup_size: u32,
    /// The shapes and types of `VK_KHR_cooperative_matrix`.
    pub matrices: Vec<String>,
    /// The first thing that the shaders need and it lacks.
    pub lacks: Option<&'static str>,
}

impl Driver {
    /// Starts Vulkan. The inner error says why this machine has none.
    pub fn start() -> Result<Result<Self, String>, Failed> {
        // SAFETY: this is the system's own loader, and it is never unloaded.
        let entry: &ash::Entry = match unsafe { ash::Entry::load() } {
            Ok(entry) => Box::leak(Box::new(entry)),
            Err(error) => return Ok(Err(format!("Vulkan's loader is missing: {error}"))),
        };
        let application = vk::ApplicationInfo::default().application_name(c"d4r").api_version(NEEDED_VERSION);
        // SAFETY: the description outlives the call.
        match unsafe { entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None) }
        {
            Ok(instance) => Ok(Ok(Self { entry, instance })),
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Ok(Err("Vulkan's loader finds no driver".into())),
            Err(code) => Err(Failed { call: "vkCreateInstance", code }),
        }
    }

    pub fn adapters(&self) -> Result<Vec<Adapter>, Failed> {
        // SAFETY: the instance is live.
        let handles = unsafe { self.instance.enumerate_physical_devices() };
        handles.map_err(failed("vkEnumeratePhysicalDevices"))?.into_iter().map(|handle| self.describe(handle)).collect()
    }

    fn describe(&self, handle: vk::PhysicalDevice) -> Result<Adapter, Failed> {
        // SAFETY: the handle is this instance's.
        let basics = unsafe { self.instance.get_physical_device_properties(handle) };
        let mut adapter = Adapter {
            handle,
            name: text(basics.device_name_as_c_str()),
            kind: basics.device_type,
            id: [basics.vendor_id, basics.device_id],
            version: basics.api_version,
            driver: String::new(),
            luid: None,
            pci: None,
            subgroup_size: 0,
            matrices: Vec::new(),
            lacks: Some("Vulkan 1.2"),
        };
        if adapter.version < NEEDED_VERSION {
            return Ok(adapter);
        }

        // SAFETY: as above.
        let extensions = unsafe { self.instance.enumerate_device_extension_properties(handle) }
            .map_err(failed("vkEnumerateDeviceExtensionProperties"))?;
        let has = |name: &CStr| extensions.iter().any(|one| one.extension_name_as_c_str() == Ok(name));
        let (mut since_1_1, mut since_1_2) =
            (vk::PhysicalDeviceVulkan11Properties::default(), vk::PhysicalDeviceVulkan12Properties::default());
        let mut bus = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default();
        let mut properties =
            vk::PhysicalDeviceProperties2::default().push_next(&mut since_1_1).push_next(&mut since_1_2);
        if has(ext::pci_bus_info::NAME) {
            properties = properties.push_next(&mut bus);
        }
        let mut features = vk::PhysicalDeviceVulkan12Features::default();
        // SAFETY: the device has each structure of both chains.
        unsafe {
            self.instance.get_physical_device_properties2(handle, &mut properties);
            let mut chain = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
            self.instance.get_physical_device_features2(handle, &mut chain);
        }

        adapter.driver = [since_1_2.driver_name_as_c_str(), since_1_2.driver_info_as_c_str()].map(text).join(" ");
        adapter.luid = (since_1_1.device_luid_valid == vk::TRUE).then_some(Luid(since_1_1.device_luid));
        adapter.pci = has(ext::pci_bus_info::NAME).then_some(PciAddress {
            domain: bus.pci_domain,
            bus: bus.pci_bus,
            device: bus.pci_device,
        });
        adapter.subgroup_size = since_1_1.subgroup_size;
        if has(khr::cooperative_matrix::NAME) {
            adapter.matrices = self.matrices(handle)?;
        }
        let can_sum = since_1_1.subgroup_supported_operations.contains(vk::SubgroupFeatureFlags::ARITHMETIC);
        let needs = [(features.buffer_device_address == vk::TRUE, "buffer addresses"), (can_sum, "subgroup sums")];
        adapter.lacks = needs.into_iter().find(|&(is_there, _)| !is_there).map(|(_, need)| need);
        Ok(adapter)
    }

    fn matrices(&self, handle: vk::PhysicalDevice) -> Result<Vec<String>, Failed> {
        let extension = khr::cooperative_matrix::Instance::new(self.entry, &self.instance);
        // SAFETY: the device has the extension.
        let forms = unsafe { extension.get_physical_device_cooperative_matrix_properties(handle) }
            .map_err(failed("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"))?;
        let form = |form: &vk::CooperativeMatrixPropertiesKHR| {
            let [a, b, sum] = [form.a_type, form.b_type, form.result_type].map(component);
            format!("{}x{}x{} {a}*{b}={sum}", form.m_size, form.n_size, form.k_size)
        };
        // Forms that differ only in saturation read alike.
        Ok(forms.iter().map(form).collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    }
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

/// The name of a `VkComponentTypeKHR`.
fn component(kind: vk::ComponentTypeKHR) -> String {
    const CORE: [&str; 11] = ["f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"];
    match kind.as_raw() {
        number @ 0..=10 => CORE[number as usize].into(),
        1_000_141_000 => "bf16".into(),
        1_000_491_002 => "e4m3".into(),
        1_000_491_003 => "e5m2".into(),
        number => format!("type{number}"),
    }
}

impl Adapter {
    pub fn is_software(&self) -> bool {
        self.kind == vk::PhysicalDeviceType::CPU
    }

    pub fn version(&self) -> String {
        [vk::api_version_major, vk::api_version_minor, vk::api_version_patch]
            .map(|part| part(self.version).to_string())
            .join(".")
    }

    pub fn pci_id(&self) -> String {
        format!("{:04x}:{:04x}", self.id[0], self.id[1])
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", self.name, self.pci_id())
    }
}
