//! All the files that are on offer for the parts, and the order in which they are taken.

use d4r_settings::Layout;

use super::{Kind, Origin, Part};
use crate::Result;
use crate::files::in_any_case;
use crate::install::Game;
use crate::install::journal::Journal;
use crate::library::Library;

pub struct Offers {
    pub parts: Vec<Part>,
    /// The files that cannot serve, and why.
    pub notes: Vec<String>,
    /// Whether the user insists on a DLSS of unknown version.
    pub force: bool,
}

impl Offers {
    fn noted(&mut self, offer: Result<Part>) -> Option<Part> {
        offer.map_err(|error| self.notes.push(error.to_string())).ok()
    }

    pub fn add(&mut self, offer: Result<Part>) {
        let part = self.noted(offer);
        self.parts.extend(part);
    }

    /// The game's OptiScalers, which are `copies`, and the best of its own DLSS files.
    pub fn add_game(&mut self, game: &Game, journal: &Journal, copies: &[Library]) {
        for copy in copies {
            let is_ours = journal.is_ours(&game.relative(copy.path()), copy.hash());
            self.add(Part::of(Kind::OptiScaler, copy.clone(), if is_ours { Origin::Installed } else { Origin::Game }));
        }
        let own = game.own_dlss().iter().filter_map(|file| self.noted(Part::read(Kind::Dlss, file, Origin::Game)));
        let best = own.max_by_key(|part| Kind::Dlss.rank(&part.library));
        self.parts.extend(best);
    }

    pub fn add_installed(&mut self, game: &Game, journal: &Journal, layout: &Layout) {
        for (kind, file) in [(Kind::Zluda, layout.zluda()), (Kind::Core, layout.core()), (Kind::Dlss, layout.dlss())] {
            let path = game.relative(&file);
            let Some(file) = in_any_case(&game.folder, &path) else { continue };
            self.add(Library::read(&file).and_then(|dll| {
                let has_changed = journal.entry(&path).is_some() && !journal.is_ours(&path, dll.hash());
                Part::of(kind, dll, if has_changed { Origin::Changed } else { Origin::Installed })
            }));
        }
    }

    fn offered(&self, kind: Kind, origins: &[Origin]) -> Vec<&Part> {
        let from = |&origin| self.parts.iter().filter(move |part| (part.kind, part.origin) == (kind, origin));
        origins.iter().flat_map(from).collect()
    }

    /// The first offer from these places that is sound, or else the first that may work.
    fn pick(&self, kind: Kind, origins: &[Origin]) -> Option<&Part> {
        let may_work = |part: &&Part| match (kind, part.origin) {
            (Kind::OptiScaler, origin) => matches!(origin, Origin::Named | Origin::Installed),
            (Kind::Dlss, Origin::Game) => self.force,
            _ => true,
        };
        let offers = self.offered(kind, origins);
        offers.iter().copied().find(|part| !part.is_doubtful()).or_else(|| offers.into_iter().find(may_work))
    }

    /// `docs/players/install.md` gives this order.
    pub fn choose(&self, kind: Kind) -> Option<&Part> {
        use Origin::{Changed, Downloads, Game, Installed, Named, Remembered};
        let download = self.pick(kind, &[Downloads]);
        // A forced DLSS is doubtful, and is taken or kept all the same.
        let dlss = match download {
            _ if kind != Kind::Dlss => None,
            Some(_) => download.filter(|_| self.force),
            None => self.pick(kind, &[Installed]),
        };
        let origins = match kind == Kind::OptiScaler || download.is_some() {
            true => [Game, Downloads, Named, Installed, Remembered],
            false => [Named, Installed, Game, Remembered, Downloads],
        };
        dlss.or_else(|| self.pick(kind, &origins)).or_else(|| self.pick(kind, &[Changed]))
    }

    /// What to remember, given what the options name and what is chosen. A doubtful part replaces no sound one.
    pub fn keepsake<'a>(&'a self, kind: Kind, named: Option<&'a Part>, chosen: &'a Part) -> Option<&'a Part> {
        let fresh = named.or_else(|| self.pick(kind, &[Origin::Downloads, Origin::Remembered, Origin::Game]));
        let has_sound = self.pick(kind, &[Origin::Remembered]).is_some_and(|old| !old.is_doubtful());
        fresh.or(Some(chosen)).filter(|fresh| !(fresh.is_doubtful() && has_sound))
    }

    /// A note for each file that the user would expect to be used, and that is not.
    pub fn passed_over(&self, kind: Kind, chosen: Option<&Part>) -> impl Iterator<Item = String> {
        let origins = [Origin::Downloads, Origin::Game];
        let mut parts =
            self.offered(kind, if kind == Kind::Dlss && chosen.is_some() { &origins[..1] } else { &origins });
        parts.retain(|part| part.is_doubtful() && chosen.is_none_or(|it| it.library.path() != part.library.path()));
        let own = chosen.filter(|chosen| (kind, chosen.origin) == (Kind::OptiScaler, Origin::Game));
        let other = own
            .zip(self.pick(kind, &[Origin::Downloads]))
            .filter(|(own, new)| own.library.bytes() != new.library.bytes());
        let other = other.map(|(own, new)| {
            let (own, new) = (own.library.path().display(), new.library.path().display());
            format!(
                "{new} is not used, since the game has your own OptiScaler; to use it, delete {own} and install again"
            )
        });
        parts.into_iter().map(|part| format!("{} is not used", part.describe())).chain(other)
    }
}
