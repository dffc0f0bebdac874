//! Which session is current, from `Init` to `Shutdown` and across a removed device.

use std::sync::{Arc, Mutex};

use windows::Win32::Graphics::Direct3D12::ID3D12Device;

use crate::d3d12::frames::Session;
use crate::engine::dlss::Identity;
use crate::engine::statistics;
use crate::failure::{Failure, Result};
use crate::{LOG, locked};

/// Held through a start or a shutdown. Only other starts and shutdowns wait for it.
static CHANGE: Mutex<()> = Mutex::new(());
static STATE: Mutex<State> = Mutex::new(State { session: None, identity: None, loss: None, lost_features: Vec::new() });

struct State {
    session: Option<Arc<Session>>,
    /// Who has called `Init` and not `Shutdown`. OptiScaler calls a provider's `Init` once, also for a new device.
    identity: Option<Identity>,
    /// Why there is an identity and no session.
    loss: Option<Failure>,
    /// The features that went with a removed device, and that the game has yet to release.
    lost_features: Vec<u32>,
}

/// The running session.
pub fn current() -> Result<Arc<Session>> {
    let state = locked(&STATE);
    state.session.clone().ok_or_else(|| state.loss.clone().unwrap_or_else(Failure::not_started))
}

/// Starts the runtime, unless it runs on this adapter. One whose device was removed is replaced.
pub fn start(device: &ID3D12Device, identity: Identity) -> Result<()> {
    if current().is_err() && d4r_loader::holds_loader_lock() {
        return Err(Failure::platform(
            "NGX cannot start inside a DllMain, where no thread can start or load a library",
        ));
    }
    let _change = locked(&CHANGE);
    end_if_removed();
    if let Ok(session) = current() {
        return session.check_adapter(device).and_then(|()| session.check());
    }
    statistics::log_tally();
    let session = Arc::new(Session::start(device, identity.clone())?);
    let mut state = locked(&STATE);
    (state.session, state.identity, state.loss) = (Some(session), Some(identity), None);
    Ok(())
}

/// The session in which to create a feature on this device. It starts anew, with the identity of the last `Init`, if
/// the device before was removed, or is another adapter's and has no feature left.
pub fn resume(device: Option<&ID3D12Device>) -> Result<Arc<Session>> {
    let identity = locked(&STATE).identity.clone();
    let Some((device, identity)) = device.zip(identity) else { return current() };
    match current() {
        Ok(session) if session.check_device().is_err() => {}
        Ok(session) if session.check_adapter(device).is_ok() => return Ok(session),
        Ok(session) if session.feature_ids().is_empty() => leave_adapter()?,
        _ => {}
    }
    start(device, identity)?;
    LOG.line("NGX has started again, on the new device".into());
    current()
}

/// Ends the session but keeps its identity, so that a later creation can start again if this one cannot.
fn leave_adapter() -> Result<()> {
    let _change = locked(&CHANGE);
    let mut state = locked(&STATE);
    let Some(session) = state.session.take() else { return Ok(()) };
    state.loss = Some(Failure::platform("NGX has left its adapter, and has not started on another"));
    drop(state);
    session.end()
}

/// Ends a session whose device was removed. D3D12 makes no new device while anything holds the old one.
pub fn leave_removed_device() {
    if current().is_ok_and(|session| session.check_device().is_err()) {
        let _change = locked(&CHANGE);
        end_if_removed();
    }
}

fn end_if_removed() {
    let Ok(session) = current() else { return };
    let Err(removal) = session.check_device() else { return };
    // Calls that come meanwhile are to hear this reason, and not that NGX is shut down.
    let _ = session.check();
    let (features, how) = (session.feature_ids(), session.end());
    let mut state = locked(&STATE);
    (state.session, state.loss) = (None, Some(removal.clone()));
    state.lost_features.extend(features);
    drop(state);
    let how = how.map_or_else(|failure| failure.text, |()| "all is freed".into());
    LOG.line(format!("{removal}; {how}, and the next Init or CreateFeature starts afresh"));
}

/// Releases a feature. One that went with a removed device has nothing left to free.
pub fn release(id: u32) -> Result<()> {
    let released = current().and_then(|session| session.release(id));
    leave_removed_device();
    statistics::log_tally();
    let was_lost = locked(&STATE).lost_features.extract_if(.., |lost| *lost == id).count() > 0;
    if was_lost { Ok(()) } else { released }
}

/// Ends the running session, if there is one and it is `device`'s. Returns whether none is left.
///
/// A start that is under way is not waited for: it counts as coming afterwards.
pub fn stop(device: Option<&ID3D12Device>) -> (bool, Result<()>) {
    let change = current().is_ok().then(|| locked(&CHANGE));
    let session = current().ok().filter(|_| change.is_some());
    if device.zip(session.as_ref()).is_some_and(|(device, session)| session.check_adapter(device).is_err()) {
        return (false, Ok(()));
    }
    let mut state = locked(&STATE);
    if session.is_some() || state.session.is_none() {
        (state.session, state.identity, state.loss) = (None, None, None);
    }
    drop(state);
    (
        true,
        session.map_or(Ok(()), |session| {
            let ended = session.end();
            statistics::log_tally();
            ended
        }),
    )
}
