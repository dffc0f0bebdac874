//! What a command list has recorded, and how it is split and submitted. No Windows type appears here.
//!
//! A [`Recording`] follows one list. It keeps no calls, only their outcome: the current [`State`], the open scopes and
//! the last barrier on each subresource. `O` is a counted reference to a D3D12 object, and `B` is whatever the caller
//! keeps at a boundary. `docs/contributors/command-lists.md` is the manual.

#![forbid(unsafe_code)]

mod call;
mod events;
mod registry;
mod resources;
mod root;
mod sparse;
mod state;
mod submission;

pub use call::{Call, Overwritten, Pipe, Query, RootKind, Setting, Value, Word};
pub use events::Events;
pub use registry::Registry;
pub use resources::{Condition, Ledger, ResourceId, ResourceState, Span, Subresource, Subresources, Transitions};
pub use state::State;
pub use submission::{Queue, submit};

/// Why a list cannot be split where it stands, or, in the last three, why a part of its state is unknown.
///
/// NGX leaves a list's state undefined, so an unknown one is no obstacle: the suffix inherits what is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Refusal {
    #[error("the command list is closed")]
    Closed,
    #[error("the command list is a bundle")]
    Bundle,
    #[error("a render pass is open or suspended")]
    RenderPass,
    #[error("a query is open")]
    Query,
    #[error("predication is on")]
    Predication,
    #[error("a protected session is set")]
    ProtectedSession,
    #[error("a split barrier on one of the evaluation's resources is unfinished")]
    SplitBarrier,
    #[error("the list used a command signature that was created before the command backend was installed")]
    UnknownSignature,
    #[error("the list ran a bundle that was recorded before the command backend was installed")]
    UnknownBundle,
    #[error("the list's state could not be followed; the log says why")]
    Lost,
}

/// A place where a list was split.
struct Cut<B> {
    /// All of the list's barriers up to here.
    before: Transitions,
    boundary: B,
}

/// One command list, from its last reset.
pub struct Recording<O, B> {
    bundle: bool,
    open: bool,
    state: State<O>,
    /// Set once a call has left a part of the state unknown.
    unknown: Option<Refusal>,
    render_pass: bool,
    /// Whether the last render pass to begin is suspended when it ends.
    suspending: bool,
    predicated: bool,
    protected: bool,
    queries: Vec<Query>,
    events: Events,
    transitions: Transitions,
    cuts: Vec<Cut<B>>,
}

impl<O: Clone + PartialEq, B> Recording<O, B> {
    /// An open list or bundle with nothing set.
    pub fn new(bundle: bool) -> Self {
        Self {
            bundle,
            open: true,
            state: State::default(),
            unknown: None,
            render_pass: false,
            suspending: false,
            predicated: false,
            protected: false,
            queries: Vec::new(),
            events: Events::default(),
            transitions: Transitions::default(),
            cuts: Vec::new(),
        }
    }

    /// Opens the list afresh, keeping its storage, and hands back the boundaries that it had.
    pub fn reset(&mut self) -> impl Iterator<Item = B> {
        self.clear_state();
        (self.open, self.render_pass, self.protected) = (true, false, false);
        self.queries.clear();
        self.events.clear();
        self.transitions.clear();
        self.cuts.drain(..).map(|cut| cut.boundary)
    }

    /// Closes the list. Only a bundle's state is needed after that.
    pub fn close(&mut self) {
        self.open = false;
        if !self.bundle {
            self.state.clear();
        }
    }

    /// Whether the list is being recorded.
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// Notes a call that sets state.
    #[inline(always)]
    pub fn apply(&mut self, call: Call<'_, O>) {
        self.state.apply(call);
    }

    /// `ClearState`, which also ends predication and makes an unknown state known.
    pub fn clear_state(&mut self) {
        self.state.clear();
        (self.unknown, self.predicated) = (None, false);
    }

    /// Notes that calls have gone unseen. They may have bound other root signatures, which later arguments are for.
    pub fn lose(&mut self, reason: Refusal) {
        self.unknown.get_or_insert(reason);
        self.state.forget_roots();
    }

    /// Leaves a setting out of what a suffix inherits.
    pub fn forget(&mut self, setting: Setting) {
        self.state.forget(setting);
    }

    /// Whether a fresh list can take one of the state's calls. An argument needs its root signature, and a table its
    /// heap, which the game may have bound unseen.
    pub fn can_replay(&self, call: &Call<'_, O>) -> bool {
        self.unknown.is_none() || self.state.supports(call)
    }

    /// `ExecuteIndirect`, with what its signature overwrites if that is known. If not, a suffix gets values where the
    /// game expects zeros, and so binds its own.
    pub fn execute_indirect(&mut self, signature: Option<&[Overwritten]>) {
        signature.into_iter().flatten().for_each(|one| self.state.apply(one.zeroing()));
    }

    /// `ExecuteBundle`: what a bundle sets stays set in the list that runs it.
    pub fn execute_bundle(&mut self, bundle: Option<&Self>) {
        let Some(bundle) = bundle else { return self.lose(Refusal::UnknownBundle) };
        self.state.inherit(&bundle.state);
        self.unknown = self.unknown.or(bundle.unknown);
    }

    /// `BeginRenderPass`, which takes over the render targets.
    pub fn begin_render_pass(&mut self, suspending: bool) {
        (self.render_pass, self.suspending) = (true, suspending);
        self.state.forget(Setting::RenderTargets);
    }

    /// `EndRenderPass`. A suspended pass counts as open, since no work may come before it is resumed.
    pub fn end_render_pass(&mut self) {
        self.render_pass = self.suspending;
    }

    /// `BeginQuery`.
    pub fn begin_query(&mut self, query: Query) {
        self.queries.push(query);
    }

    /// `EndQuery`. A timestamp ends without having begun.
    pub fn end_query(&mut self, query: Query) {
        self.queries.retain(|open| *open != query);
    }

    /// `SetPredication`.
    pub fn set_predicated(&mut self, on: bool) {
        self.predicated = on;
    }

    /// `SetProtectedResourceSession`.
    pub fn set_protected(&mut self, on: bool) {
        self.protected = on;
    }

    /// The open PIX events.
    pub fn events(&mut self) -> &mut Events {
        &mut self.events
    }

    /// Notes a barrier.
    #[inline]
    pub fn barrier(&mut self, resource: ResourceId, subresources: Subresources, after: Condition) {
        self.transitions.note(resource, subresources, after);
    }

    /// The state that a suffix must start with, if an evaluation of `uses` may stand here.
    pub fn splittable(&self, uses: &[Subresource]) -> Result<&State<O>, Refusal> {
        let midway = |used| self.transitions.last(used) == Some(Condition::Midway);
        let obstacles = [
            (self.bundle, Refusal::Bundle),
            (!self.open, Refusal::Closed),
            (self.render_pass, Refusal::RenderPass),
            (!self.queries.is_empty(), Refusal::Query),
            (self.predicated, Refusal::Predication),
            (self.protected, Refusal::ProtectedSession),
            (uses.iter().any(midway), Refusal::SplitBarrier),
        ];
        let obstacle = obstacles.into_iter().find_map(|(present, refusal)| present.then_some(refusal));
        obstacle.map_or(Ok(&self.state), Err)
    }

    /// Notes that the list was split here.
    pub fn cut(&mut self, boundary: B) {
        self.cuts.push(Cut { before: self.transitions.clone(), boundary });
    }

    /// The list's boundaries, in order.
    pub fn boundaries(&self) -> impl Iterator<Item = &B> {
        self.cuts.iter().map(|cut| &cut.boundary)
    }
}
