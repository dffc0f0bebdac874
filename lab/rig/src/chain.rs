//! A frame's launches on shared buffers, each reading what earlier ones left on the device.

use std::collections::BTreeMap;

use d4r_model::{Buffers, Case, Comparison, Layer, Role, Source, Step, TubeFlags};

use crate::{Buffer, Launch, Result, Rig};

/// Queues all `steps` with no wait between them, and then compares each result with the reference's.
///
/// Each step has weights of its own, from `seed` and its place. The reference starts each step from the buffers that
/// the device really had, so that one launch's allowed error does not count against the next. M's tube launches raise
/// flags and wait for those of the launch before.
pub fn compare_chain(rig: &mut Rig, steps: &[Step], seed: u64) -> Result<Vec<ChainedResult>> {
    let device = rig.device();
    let mut links: Vec<Link> = Vec::new();
    for (step, number) in steps.iter().zip(0..) {
        let profile = step.layer.network().profiles()[0];
        let mut inputs = Case::new(step.layer, step.shape, profile, seed.wrapping_add(number))?.inputs();
        inputs.retain(|&role, _| sources(step).all(|(fed, _)| fed != role));
        let mut buffers = BTreeMap::new();
        for (&role, bytes) in &inputs {
            buffers.insert(role, Buffer::new(device, role, bytes)?);
        }
        for (role, field) in step.layer.outputs(step.shape) {
            buffers.insert(role, Buffer::stale(device, role, field.bytes())?);
        }
        let is_tube = matches!(step.layer, Layer::M(layer) if layer.is_tube());
        let flags = is_tube.then(|| Buffer::new(device, Role::Output, &flag_bytes(step, 0))).transpose()?;
        links.push(Link { inputs, buffers, flags });
    }

    for (step, link) in steps.iter().zip(&links) {
        let own = link.buffers.iter().map(|(&role, buffer)| (role, buffer));
        let fed = sources(step).map(|(role, source)| (role, &links[source.step].buffers[&source.role]));
        let producer = step.input.map(|source| (&steps[source.step], &links[source.step]));
        rig.launch(&Launch::new(step.layer, step.shape, own.chain(fed), tube_flags((step, link), producer)))?;
    }

    let results = steps.iter().zip(&links).map(|(step, link)| {
        let mut inputs = link.inputs.clone();
        inputs.iter().try_for_each(|(role, bytes)| link.buffers[role].check_unchanged(bytes))?;
        for (role, source) in sources(step) {
            inputs.insert(role, links[source.step].buffers[&source.role].read()?);
        }
        let found = step.layer.outputs(step.shape).map(|(role, _)| Ok((role, link.buffers[&role].read()?)));
        let (expected, found) = (step.layer.reference(step.shape, &inputs)?, found.collect::<Result<_>>()?);
        Ok(ChainedResult {
            comparison: Comparison::new(step.layer, step.shape, &expected, &found)?,
            flags_raised: link.flags.as_ref().map(Buffer::read).transpose()?.map(|flags| flags == flag_bytes(step, 1)),
        })
    });
    results.collect()
}

/// How one launch of a chain did.
#[derive(Clone, Debug)]
pub struct ChainedResult {
    /// Its written buffers against the reference's.
    pub comparison: Comparison,
    /// For a tube launch: whether it set every flag to 1, and left the bytes between them alone.
    pub flags_raised: Option<bool>,
}

impl ChainedResult {
    /// Whether a kernel may give this result.
    pub fn is_acceptable(&self) -> bool {
        self.comparison.is_acceptable() && self.flags_raised != Some(false)
    }
}

/// What a step owns: its generated inputs, their buffers and its outputs, and a tube's flags.
struct Link {
    inputs: Buffers,
    buffers: BTreeMap<Role, Buffer>,
    flags: Option<Buffer>,
}

fn sources(step: &Step) -> impl Iterator<Item = (Role, Source)> {
    [(Role::Input, step.input), (Role::Skip, step.skip)].into_iter().filter_map(|(role, source)| Some((role, source?)))
}

/// A launch's flags, all with the value `flag`, and a marker in the bytes between them.
fn flag_bytes(step: &Step, flag: u8) -> Vec<u8> {
    let mut one = [0xA5; TubeFlags::STRIDE];
    one[0] = flag;
    one.repeat(step.shape.windows() as usize)
}

fn tube_flags((step, link): (&Step, &Link), producer: Option<(&Step, &Link)>) -> TubeFlags {
    let address = |link: &Link| link.flags.as_ref().map_or(0, |flags| flags.address().0);
    let own = TubeFlags { done: address(link), ..TubeFlags::default() };
    let Some((before, its_link)) = producer else { return own };
    let [columns, rows, _] = before.shape.grid();
    // A window that is shifted further than its producer's starts in the producer's window before.
    let offset = [step.shape.sx > before.shape.sx, step.shape.sy > before.shape.sy].map(|further| -i32::from(further));
    TubeFlags { wait: address(its_link), size: [columns as i32, rows as i32], offset, ..own }
}
