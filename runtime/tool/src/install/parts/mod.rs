//! Chooses the file for each part that a player supplies, among all the places where one may be.

mod downloads;
mod kind;
mod memory;
mod offers;
mod unpack;

use std::fmt;
use std::path::{Path, PathBuf};

use self::downloads::Downloads;
pub use self::kind::{Kind, Standing};
pub use self::memory::Memory;
use self::offers::Offers;
use super::journal::Journal;
use super::{Choices, Game, Search, optiscaler};
use crate::dist::Dist;
use crate::files::in_any_case;
use crate::library::Library;
use crate::supplies::find_file;
use crate::{Error, Result, files};

/// Where a part was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// An option names it, or a `full` dist has it.
    Named,
    /// It came with the game, or the player put it there.
    Game,
    Downloads,
    /// An earlier install put it into this game.
    Installed,
    /// It was installed, and has changed since, so it may be damaged.
    Changed,
    Remembered,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub kind: Kind,
    pub library: Library,
    pub origin: Origin,
    /// The `OptiScaler.ini` that came with it.
    pub settings: Option<Vec<u8>>,
    standing: Standing,
}

impl Part {
    fn new(kind: Kind, library: Library, origin: Origin) -> Self {
        Self { kind, standing: kind.standing(&library), library, origin, settings: None }
    }

    /// A file on disk that must be able to serve as this part.
    fn of(kind: Kind, library: Library, origin: Origin) -> Result<Self> {
        kind.check(&library)?;
        let folder = library.path().parent().filter(|_| kind == Kind::OptiScaler);
        let settings = folder.and_then(|folder| in_any_case(folder, optiscaler::INI)).map(|file| files::read(&file));
        Ok(Self { settings: settings.transpose()?, ..Self::new(kind, library, origin) })
    }

    fn read(kind: Kind, path: &Path, origin: Origin) -> Result<Self> {
        Self::of(kind, Library::read(path)?, origin)
    }

    fn is_doubtful(&self) -> bool {
        self.standing == Standing::Doubtful
    }

    /// Where it comes from and what is known about it.
    pub fn describe(&self) -> String {
        let place = match self.origin {
            Origin::Installed => "as installed".into(),
            Origin::Remembered => "remembered".into(),
            _ => self.library.path().display().to_string(),
        };
        format!("{place} ({})", self.kind.verdict(&self.library))
    }

    /// A warning for a file of NVIDIA's that the search took, and that has no known hash.
    pub fn doubt(&self) -> Option<String> {
        let was_searched = matches!(self.origin, Origin::Game | Origin::Downloads);
        (was_searched && matches!(self.kind, Kind::Core | Kind::Dlss) && self.standing != Standing::Pinned).then(|| {
            format!(
                "{}: its SHA-256 is {}, which is not a known one",
                self.library.path().display(),
                self.library.hash()
            )
        })
    }
}

/// A file for each part.
pub struct Chosen {
    /// In the order of [`Kind::ALL`].
    pub parts: [Part; 4],
    /// What to remember for the next game.
    pub keepsakes: Vec<Part>,
    /// The files that were passed over, and why.
    pub notes: Vec<String>,
}

/// The parts that are nowhere. It displays as a new line for each, with where to get it, and for each note.
pub struct Missing {
    kinds: Vec<Kind>,
    pub notes: Vec<String>,
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for about in self.kinds.iter().map(|kind| kind.about()) {
            write!(f, "\n  {} ({}): {}", about.what, about.option, about.where_to_get)?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))
    }
}

/// Why there is no choice.
pub enum Lack {
    Parts(Missing),
    Other(Error),
}

impl From<Error> for Lack {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Lack> for Error {
    fn from(lack: Lack) -> Self {
        match lack {
            Lack::Parts(missing) => Self::Usage(format!(
                "an installation also needs:{missing}\nhint: put the downloads into one folder, as they are, and give \
                 `--from FOLDER`"
            )),
            Lack::Other(error) => error,
        }
    }
}

/// The file that an option names for each part.
fn named(choices: &Choices) -> Result<[Option<PathBuf>; 4]> {
    let given = choices.supplies.resolve(None)?;
    let names = Vec::from_iter([optiscaler::DOWNLOADED].into_iter().chain(optiscaler::NAMES));
    let optiscaler = choices.optiscaler.as_deref().map(|path| find_file("--optiscaler", path, &names)).transpose()?;
    Ok([optiscaler, given.zluda, given.ngx_core, given.dlss])
}

/// `copies` are the OptiScalers in the game.
pub fn choose(
    game: &Game,
    journal: &Journal,
    copies: &[Library],
    dist: &Dist,
    choices: &Choices,
    search: &Search,
) -> Result<Chosen, Lack> {
    let named = named(choices)?;
    let Downloads { parts, notes, .. } = Downloads::search(&search.from)?;
    let mut offers = Offers { parts: parts.into_values().collect(), notes, force: choices.force };
    offers.add_game(game, journal, copies);
    offers.add_installed(game, journal, &game.layout());
    for (kind, file) in [(Kind::OptiScaler, "optiscaler/OptiScaler.dll"), (Kind::Zluda, "zluda/zluda.dll")] {
        offers.parts.extend(dist.hash(file).map(|_| Part::read(kind, &dist.path(file), Origin::Named)).transpose()?);
    }
    search.memory.iter().flat_map(Memory::recall).for_each(|part| offers.add(part));

    let (mut parts, mut missing, mut keepsakes, mut notes) = (Vec::new(), Vec::new(), Vec::new(), offers.notes.clone());
    for (kind, file) in Kind::ALL.into_iter().zip(named) {
        let named = file.map(|file| Part::read(kind, &file, Origin::Named)).transpose()?;
        let part = named.as_ref().or_else(|| offers.choose(kind));
        notes.extend(offers.passed_over(kind, part));
        let keepsake = part.and_then(|part| offers.keepsake(kind, named.as_ref(), part));
        keepsakes.extend(keepsake.filter(|_| !search.from.is_empty()).cloned());
        match part {
            Some(part) => parts.push(part.clone()),
            None => missing.push(kind),
        }
    }
    match parts.try_into() {
        Ok(parts) => Ok(Chosen { parts, keepsakes, notes }),
        Err(_) => Err(Lack::Parts(Missing { kinds: missing, notes })),
    }
}
