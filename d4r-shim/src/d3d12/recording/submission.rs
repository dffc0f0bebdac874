//! The order of a batch that holds split lists: earlier lists, prefix, evaluation, suffix, later lists.

use super::{Recording, Transitions};

/// What a batch is submitted to. `B` is a recording's boundary.
pub trait Queue<B> {
    /// A native command list.
    type List;
    /// Why an evaluation failed.
    type Error;

    /// The list that holds the calls after this boundary.
    fn suffix(boundary: &B) -> Self::List;
    /// Takes note of the barriers in a list that is about to be executed.
    fn enter(&mut self, transitions: &Transitions);
    /// Executes lists as one batch.
    fn execute(&mut self, lists: &[Self::List]);
    /// Runs the boundary's evaluation.
    fn evaluate(&mut self, boundary: &B) -> Result<(), Self::Error>;
}

/// Submits the game's lists, each with its recording if it has one, in as few batches as the evaluations allow.
///
/// Every list is submitted, since the game counts on its barriers, uploads and queries. The first failed evaluation is
/// returned afterwards.
pub fn submit<'a, O: 'a, B: 'a, Q: Queue<B>>(
    queue: &mut Q,
    batch: impl Iterator<Item = (Q::List, Option<&'a Recording<O, B>>)>,
) -> Result<(), Q::Error> {
    let mut waiting = Vec::with_capacity(batch.size_hint().0);
    let mut outcome = Ok(());
    for (list, recording) in batch {
        waiting.push(list);
        let Some(recording) = recording else { continue };
        for cut in &recording.cuts {
            queue.enter(&cut.before);
            queue.execute(&waiting);
            outcome = outcome.and(queue.evaluate(&cut.boundary));
            waiting.clear();
            waiting.push(Q::suffix(&cut.boundary));
        }
        queue.enter(&recording.transitions);
    }
    queue.execute(&waiting);
    outcome
}
