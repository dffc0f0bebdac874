//! The snapshot that `EvaluateFeature` takes. It owns no buffer and no place in the engine, since it may never be
//! submitted.

use std::sync::Arc;

use d4r_interop::Form;
use d4r_ngx::{D3d12Resource, ParametersRef, Pointer, Status};
use d4r_pixel::Plane;
use windows::Win32::Graphics::Direct3D12::*;

use super::feature::{Feature, Order, Plan};
use crate::LOG;
use crate::d3d12::lists::{self, Afterwards, Use, com};
use crate::d3d12::recording::ResourceState;
use crate::failure::{Failure, Result};
use crate::request::{Frame, ROLES, Role};

/// All that a frame needs at submission.
pub struct Evaluation {
    feature: Arc<Feature>,
    plan: Plan,
    uses: Vec<Use>,
}

impl Evaluation {
    /// Copies and checks the game's parameters, and holds its textures. `None` while the game is paused.
    ///
    /// # Safety
    /// Each image in `parameters` is null or a COM object.
    pub unsafe fn take(feature: Arc<Feature>, parameters: ParametersRef) -> Result<Option<Self>> {
        let health = feature.health.clone();
        // SAFETY: the caller's promise.
        let taken = unsafe { Self::read(feature, parameters) };
        if !matches!(taken, Ok(Some(_))) {
            health.skip();
        }
        taken
    }

    unsafe fn read(feature: Arc<Feature>, parameters: ParametersRef) -> Result<Option<Self>> {
        let frame = Frame::read(parameters, &feature.creation);
        feature.health.check(frame.size())?;
        let motion = ROLES.iter().find(|role| role.plane == Plane::Motion).expect("motion has a role");
        // SAFETY: the caller's promise.
        let motion = unsafe { texture(motion, parameters)?.map(|texture| texture.GetDesc()) };
        if motion.is_some_and(|motion| frame.is_paused([motion.Width as u32, motion.Height])) {
            LOG.line(format!("feature {}: frames with a tiny motion texture are left out, as paused", feature.id));
            return Ok(None);
        }
        let is_wanted = |role: &&Role| match role.plane {
            Plane::Mask => feature.host.settings.bias_mask,
            // OptiScaler's bridge then leaves the game's D3D11 texture there.
            Plane::Exposure => !feature.creation.has_auto_exposure(),
            _ => true,
        };
        let mut images = Vec::new();
        for role in ROLES.iter().filter(is_wanted) {
            // SAFETY: the caller's promise.
            match unsafe { image(role, parameters, &frame) } {
                Err(failure) if !role.is_required => LOG.line(format!("going without the {}: {failure}", role.plane)),
                found => images.extend(found?),
            }
        }
        let (forms, uses) = images.into_iter().unzip();
        Ok(Some(Self { plan: Plan { frame, forms, gaps: feature.health.gaps() }, uses, feature }))
    }

    /// Splits the list, so that the frame runs at this point of it each time that it is submitted.
    pub fn record(self, list: &ID3D12GraphicsCommandList) -> Result<()> {
        let Self { feature, plan, uses } = self;
        let order = if feature.host.settings.is_asynchronous { Order::Asynchronous } else { Order::Synchronous };
        let health = feature.health.clone();
        let split = lists::split_with(list, uses, move |at, afterwards| {
            // The feature has logged any failure, and keeps it.
            let _ = feature.submit(&plan, at.map_err(Failure::from), order, afterwards);
        });
        Ok(split.inspect_err(|_| health.skip())?)
    }

    /// Runs the frame after all that the queue has been given, and waits for DLSS.
    pub fn run(self, queue: &ID3D12CommandQueue) -> Result<()> {
        let (at, mut afterwards) = (lists::submitted(queue, &self.uses).map_err(Failure::from), Afterwards::new());
        let outcome = self.feature.submit(&self.plan, at, Order::Synchronous, &mut afterwards);
        afterwards.into_iter().for_each(|step| step());
        // This call reports the failure, so the next need not.
        outcome.inspect_err(|_| drop(self.feature.health.check(self.plan.frame.size())))
    }
}

/// An image's form and its texture, if the game has given one.
unsafe fn image(role: &Role, from: ParametersRef, frame: &Frame) -> Result<Option<(Form, Use)>> {
    // SAFETY: the caller's promise.
    let Some(resource) = (unsafe { texture(role, from) })? else { return Ok(None) };
    let mut form = Form::of(role.plane, &resource)?;
    [form.width, form.height] = frame.copied_size(role.plane, [form.width, form.height])?;
    let known = role.stated(from).or_else(|| lists::initial_state(&resource));
    let fallback = known.unwrap_or_else(|| assumed_state(role.plane, &resource));
    Ok(Some((form, Use { resource, subresource: 0, fallback })))
}

/// Foreign objects do not convert between kinds of pointer, so both getters are asked.
unsafe fn texture(role: &Role, from: ParametersRef) -> Result<Option<ID3D12Resource>> {
    let typed = from.get::<D3d12Resource>(role.key).map(|resource| resource.0).filter(|&address| address != 0);
    match typed.or_else(|| from.get::<Pointer>(role.key).map(|pointer| pointer.0)).unwrap_or(0) {
        0 if role.is_required => {
            Err(Failure::new(Status::MISSING_INPUT, format!("there is no {} texture", role.plane)))
        }
        0 => Ok(None),
        // SAFETY: the caller's promise.
        address => match unsafe { com(std::ptr::with_exposed_provenance_mut(address)) } {
            None => Err(Failure::invalid(format!("the {} texture is no D3D12 resource", role.plane))),
            texture => Ok(texture),
        },
    }
}

/// The state that NGX asks for. An output that cannot be in it is taken to be in the common state.
fn assumed_state(plane: Plane, resource: &ID3D12Resource) -> ResourceState {
    // SAFETY: the resource is live.
    let is_writable = unsafe { resource.GetDesc() }.Flags.contains(D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS);
    match plane {
        Plane::Output if is_writable => ResourceState::NGX_OUTPUT,
        Plane::Output => ResourceState::Legacy(0),
        _ => ResourceState::NGX_INPUT,
    }
}
