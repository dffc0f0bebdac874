//! Work that is safe elsewhere, in the patches or in `build/saved`, goes on record as if the forge had written it.
//!
//! The tree is then merely stale. So whatever cuts a run short after that, the next one goes on with no `--force`; and
//! whatever the user does after that is new work.

use std::collections::BTreeMap;

use anyhow::Result;
use d4r_patch::{ObjectId, TreePath};

use super::record::{Item, Record};
use super::repository;
use super::survey::Survey;
use crate::project::transaction::Transaction;
use crate::sources::store::Entry;
use crate::system::disk::{self, Stat};

/// Edited files, each as it is held elsewhere; `None` for one that is deleted.
pub type Held = BTreeMap<Vec<u8>, Option<Entry>>;

impl Survey {
    /// The record with these files, and with `head` as the commit of the source's own repository.
    pub(super) fn record_with(&self, held: &Held, head: Option<ObjectId>) -> Result<Record> {
        let mut record = self.record.clone();
        record.inputs = record.inputs.unfinished();
        record.items.retain(|item| !held.contains_key(item.path.as_bytes()));
        for (path, entry) in held.iter().filter_map(|(path, entry)| Some((path, (*entry)?))) {
            record.items.push(Item { path: TreePath::new(path.clone())?, entry, large: None, stat: Stat::default() });
        }
        record.items.sort_by(|a, b| a.path.cmp(&b.path));
        if let Some(own) = record.repositories.first_mut() {
            own.heads.extend(head.map(|head| head.to_string()));
            let index = disk::look(&repository::folder(&self.root, b"")?.join("index"))?;
            own.index = index.as_ref().map(Stat::of).unwrap_or_default();
        }
        Ok(record)
    }

    /// Makes it part of `transaction` that these files, and the commits up to `head`, are no longer work.
    pub fn absorb(&self, held: &Held, head: Option<ObjectId>, transaction: &mut Transaction) -> Result<()> {
        transaction.set_own(Record::path(&self.root), Some(self.record_with(held, head)?.to_bytes()?));
        Ok(())
    }
}
