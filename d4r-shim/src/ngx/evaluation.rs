//! One evaluation: the snapshot that `EvaluateFeature` takes, and what is put on the game's queue for it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use d4r_direct3d::List;
use d4r_interop::{Form, Transfer};
use d4r_ngx::{D3d12Resource, Parameters, Pointer, Status};
use d4r_pixel::Plane;
use windows::Win32::Graphics::Direct3D12::*;

use super::session::{Feature, Session};
use super::{com, locked};
use crate::LOG;
use crate::commands::{Direction, Submission, Use, device_of, unobserved};
use crate::failure::{Failure, Result};
use crate::recording::ResourceState;
use crate::request::{Frame, ROLES, Role};

/// The shim's own command lists that have run to their end, or will have before the next is taken.
#[derive(Default)]
pub struct Lists(Vec<(D3D12_COMMAND_LIST_TYPE, List)>);

impl Lists {
    /// Records a list and submits it. Returns the fence's value after it.
    fn submit(
        &mut self,
        session: &Session,
        queue: &ID3D12CommandQueue,
        record: impl FnOnce(&ID3D12GraphicsCommandList) -> Result<()>,
    ) -> Result<u64> {
        // The hooks must not take these lists for the game's, nor their barriers for the game's states.
        unobserved(|| {
            // SAFETY: the queue is live.
            let kind = unsafe { queue.GetDesc() }.Type;
            // A list that fails midway is dropped, and never submitted.
            let list = match self.0.iter().position(|(has, _)| *has == kind).map(|index| self.0.swap_remove(index)) {
                Some((_, list)) => list.reset(None).map(|()| list)?,
                None => List::new(&device_of(queue)?, kind, None)?,
            };
            record(&list.raw)?;
            list.close()?;
            // SAFETY: the list is closed, and is kept until it has run.
            unsafe { queue.ExecuteCommandLists(&[Some(list.raw.clone().into())]) };
            self.0.push((kind, list));
            // Without the signal, nothing would say when the list has run.
            session.fence.signal(queue).map_err(|error| Failure::from(error).fatal())
        })
    }
}

/// All that a frame needs at submission, apart from its textures.
pub struct Evaluation {
    session: Arc<Session>,
    feature: Arc<Feature>,
    frame: Frame,
    /// One for each texture. The output is the last.
    forms: Vec<Form>,
}

impl Evaluation {
    /// Copies and checks the game's parameters, and holds its textures.
    ///
    /// # Safety
    /// Each image in `parameters` is null or a COM object.
    pub unsafe fn take(id: u32, parameters: Parameters) -> Result<(Self, Vec<Use>)> {
        let session = Session::current()?;
        let feature = session.feature(id)?;
        session.check()?;
        check(&feature)?;
        let frame = Frame::read(parameters, &feature.creation);
        if let Some(refusal) = locked(&feature.refused).get(&frame.size()) {
            return Err(refusal.clone().after("a frame of this size was refused"));
        }
        let (mut forms, mut uses) = (Vec::new(), Vec::new());
        for role in ROLES.iter().filter(|role| role.plane != Plane::Mask || session.settings.bias_mask) {
            // SAFETY: the caller's promise.
            let Some(resource) = (unsafe { texture(role, parameters) })? else { continue };
            let mut form = Form::of(role.plane, &resource)?;
            [form.width, form.height] = frame.copied_size(role.plane, [form.width, form.height])?;
            let fallback = role.stated(parameters).unwrap_or_else(|| assumed_state(role.plane, &resource));
            forms.push(form);
            uses.push(Use { resource, subresource: 0, fallback });
        }
        let evaluation = Self { session, feature, frame, forms };
        // A lack of memory is best found now, while the call can still fail and leave the list whole.
        if !evaluation.feature.is_warm.load(Relaxed) {
            let _turn = evaluation.session.turn()?;
            evaluation.prepare()?;
        }
        Ok((evaluation, uses))
    }

    /// Makes the buffers that the frame lacks. The caller has the turn.
    fn prepare(&self) -> Result<Vec<Transfer>> {
        let (session, id, forms) = (&self.session, self.feature.id, self.forms.clone());
        // The frame before may still be fetching its output, on any queue.
        session.noted(session.fence.drain().map_err(Failure::from))?;
        session.on_engine("preparing the images", session.settings.wait_limit, move |engine| engine.prepare(id, &forms))
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Runs the frame at this point of the queue. After a failure the output is as it was.
    pub fn run(&self, submission: &Submission) -> Result<()> {
        let mut lists = self.session.turn()?;
        check(&self.feature)?;
        let result = self.session.noted(self.cross(&mut lists, submission));
        result.inspect_err(|failure| match failure.status {
            // DLSS takes only some sizes, and the game may well go back to one of those.
            Status::INVALID_PARAMETER => drop(locked(&self.feature.refused).insert(self.frame.size(), failure.clone())),
            _ => drop(self.feature.failure.set(failure.clone())),
        })
    }

    fn cross(&self, lists: &mut Lists, &Submission { queue, ref resources }: &Submission) -> Result<()> {
        let (session, id, frame) = (&*self.session, self.feature.id, self.frame);
        let (fence, settings) = (&session.fence, &session.settings);
        let is_warm = self.feature.is_warm.load(Relaxed);
        let limit = if is_warm { settings.wait_limit } else { settings.long_limit() };

        let transfers = self.prepare()?;
        *locked(&self.feature.queue) = Some(queue.clone());
        let mut images = resources.iter().zip(&transfers);
        let (output, to_output) = images.next_back().expect("a frame has an output");
        let brought = lists.submit(session, queue, |list| {
            Ok(images.try_for_each(|(input, transfer)| {
                input.while_copying(list, Direction::Source, || transfer.copy_in(list, input.resource))
            })?)
        })?;
        fence.wait(brought)?;
        let ready = session.on_engine("evaluating", limit, move |engine| engine.evaluate(id, &frame, brought))?;
        unobserved(|| fence.hold(queue, ready))?;
        lists.submit(session, queue, |list| {
            let copy = || to_output.copy_out(list, output.resource, frame.output_base());
            Ok(output.while_copying(list, Direction::Destination, copy)?)
        })?;
        if !self.feature.is_warm.swap(true, Relaxed) {
            LOG.line(format!("feature {id}: the first frame is done"));
        }
        Ok(())
    }
}

fn check(feature: &Feature) -> Result<()> {
    feature.failure.get().map_or(Ok(()), |failure| Err(failure.clone().after("an earlier frame failed")))
}

/// An image's texture. Foreign objects do not convert between kinds of pointer, so both getters are asked.
unsafe fn texture(role: &Role, from: Parameters) -> Result<Option<ID3D12Resource>> {
    let typed = from.get::<D3d12Resource>(role.key).map(|resource| resource.0).filter(|&address| address != 0);
    match typed.or_else(|| from.get::<Pointer>(role.key).map(|pointer| pointer.0)).unwrap_or(0) {
        0 if role.is_required => {
            Err(Failure::new(Status::MISSING_INPUT, format!("there is no {} texture", role.plane)))
        }
        0 => Ok(None),
        address => {
            let (what, raw) = (format!("{} texture", role.plane), std::ptr::with_exposed_provenance_mut(address));
            // SAFETY: the caller's promise.
            unsafe { com(&what, raw) }.map(Some)
        }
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
