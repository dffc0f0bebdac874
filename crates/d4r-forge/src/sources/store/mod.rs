//! Git objects. libgit2 reads them; writing is ours, straight into one pack, which is far quicker than loose files.

mod commit;
mod pack;
mod repository;
mod tree;
mod view;

use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result};
use d4r_patch::ObjectId;

pub use self::commit::{Commit, Signature, split_message};
pub use self::pack::{Discard, Kind, PackWriter, Sink};
pub use self::repository::{Indexed, Repository};
pub use self::tree::{Entry, FileTree, TreeItem, parse_tree};
pub use self::view::TreeView;
use crate::system::disk;

/// Cuts libgit2 off from the user's configuration, and bounds its memory. Call it before any use of `git2`.
pub fn init() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        use git2::{ConfigLevel, opts};
        // zlib's checksum already catches damage; hashing each object again would double the time of a checkout.
        opts::strict_hash_verification(false);
        // SAFETY: these set libgit2's globals, and every use of libgit2 waits for this `Once`.
        unsafe {
            for level in [ConfigLevel::ProgramData, ConfigLevel::System, ConfigLevel::XDG, ConfigLevel::Global] {
                opts::set_search_path(level, "").expect("these levels have a search path");
            }
            opts::set_verify_owner_validation(false).expect("any value is valid");
            opts::set_mwindow_size(8 << 20).expect("any size is valid");
            opts::set_mwindow_mapped_limit(64 << 20).expect("any limit is valid");
        }
    });
}

/// Opens the repository at exactly `path`, a work tree or a bare one.
pub fn open_repository(path: &Path) -> Result<git2::Repository> {
    init();
    git2::Repository::open(path).with_context(|| format!("cannot open the git repository {}", path.display()))
}

/// Lays out an empty repository in `folder`, free of the user's templates and defaults.
pub fn init_repository(folder: &Path, config: &str) -> Result<()> {
    disk::make_folder(&folder.join("objects/pack"))?;
    disk::make_folder(&folder.join("refs/heads"))?;
    disk::write(&folder.join("config"), format!("[core]\n\trepositoryformatversion = 0\n{config}"))?;
    disk::write(&folder.join("HEAD"), "ref: refs/heads/main\n")
}

/// Adds the packs of the repository `from` to the repository `to`.
pub fn link_packs(from: &Path, to: &Path) -> Result<()> {
    let packs = disk::children(&from.join("objects/pack"))?;
    for index in packs.iter().filter(|file| file.extension().is_some_and(|extension| extension == "idx")) {
        // Git takes a pack for present once it has an index, so that comes last.
        for file in [&index.with_extension("pack"), index] {
            let linked = to.join("objects/pack").join(file.file_name().unwrap_or_default());
            // Damage in the cache reaches its links, and mending the cache does not.
            if linked.exists() && !pack::is_whole(&linked) {
                disk::remove(&linked)?;
            }
            disk::link_or_copy(file, &linked)?;
        }
    }
    Ok(())
}

/// Whether each pack and index of a repository is as its checksum says; `None` if it has none.
pub fn packs_are_whole(repository: &Path) -> Option<bool> {
    let files = disk::children(&repository.join("objects/pack")).ok()?.into_iter();
    let indices = files.filter(|file| file.extension().is_some_and(|extension| extension == "idx"));
    indices.map(|index| pack::is_whole(&index) && pack::is_whole(&index.with_extension("pack"))).reduce(|a, b| a && b)
}

/// Our id as libgit2's.
pub fn to_git(id: ObjectId) -> git2::Oid {
    git2::Oid::from_bytes(&id.0).expect("20 bytes are an id")
}

/// libgit2's id as ours.
pub fn from_git(id: git2::Oid) -> ObjectId {
    ObjectId(id.as_bytes().try_into().expect("libgit2 is built for SHA-1"))
}

/// An object could not be read from a repository that should have it.
#[derive(Debug, thiserror::Error)]
#[error("cannot read object {id} in {}", repository.display())]
pub struct Damaged {
    /// The repository's folder.
    pub repository: PathBuf,
    id: ObjectId,
    source: git2::Error,
}

/// The objects of one repository, for reading from any thread.
pub struct Store {
    odb: git2::Odb<'static>,
    folders: view::Folders,
    repository: PathBuf,
}

impl Store {
    /// Opens the objects of a bare repository or a `.git` folder.
    pub fn open(repository: &Path) -> Result<Self> {
        init();
        let objects = repository.join("objects");
        let odb = git2::Odb::new()?;
        odb.add_disk_alternate(objects.to_str().with_context(|| format!("{} is not UTF-8", objects.display()))?)?;
        Ok(Self { odb, folders: view::Folders::default(), repository: repository.to_owned() })
    }

    fn damaged(&self, id: ObjectId, source: git2::Error) -> Damaged {
        Damaged { repository: self.repository.clone(), id, source }
    }

    /// An object's content.
    pub fn read(&self, id: ObjectId) -> Result<git2::OdbObject<'_>, Damaged> {
        self.odb.read(to_git(id)).map_err(|error| self.damaged(id, error))
    }

    /// An object's size and type, without unpacking it.
    pub fn header(&self, id: ObjectId) -> Result<(usize, git2::ObjectType), Damaged> {
        self.odb.read_header(to_git(id)).map_err(|error| self.damaged(id, error))
    }

    /// Whether the object is there.
    pub fn has(&self, id: ObjectId) -> bool {
        self.odb.exists(to_git(id))
    }

    /// The same, without a look for packs that are newer than this store, which each miss would take.
    pub(crate) fn has_already(&self, id: ObjectId) -> bool {
        self.odb.exists_ext(to_git(id), git2::OdbLookupFlags::NO_REFRESH)
    }

    /// `tip` and its first parents, as far as they are here.
    pub fn first_parents(&self, tip: ObjectId) -> impl Iterator<Item = ObjectId> {
        std::iter::successors(Some(tip), |id| self.commit(*id).ok()?.parents.first().copied())
    }

    /// A commit, parsed.
    pub fn commit(&self, id: ObjectId) -> Result<Commit> {
        let object = self.read(id)?;
        let commit = (object.kind() == git2::ObjectType::Commit).then(|| Commit::parse(object.data())).flatten();
        commit.with_context(|| format!("{id} is a {}, not a well-formed commit", object.kind()))
    }
}
