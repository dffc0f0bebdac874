//! The ZIP. Files get in by name, never because they lie in a folder, and each passes through [`Privacy`].

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use d4r_settings::Layout;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::Privacy;
use super::runner::{DUMP, LOG, Outcome};
use crate::install::{Game, Installation, optiscaler};
use crate::{Result, files};

/// Of a longer log only the end is taken.
const LOG_BYTES: u64 = 4 << 20;

fn end_of(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    let start = file.metadata()?.len().saturating_sub(LOG_BYTES);
    file.seek(SeekFrom::Start(start))?;
    file.take(LOG_BYTES).read_to_end(&mut bytes)?;
    // The first line may start in the middle of a name.
    let cut =
        if start == 0 { 0 } else { bytes.iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |at| at + 1) };
    Ok(bytes.split_off(cut))
}

/// Writes `FOLDER.zip`, and gives its path.
pub fn write(
    folder: &Path,
    texts: &[(&str, String)],
    outcomes: &[Outcome],
    game: Option<&Path>,
    privacy: &Privacy,
) -> Result<PathBuf> {
    let mut members: Vec<(String, Vec<u8>)> =
        texts.iter().map(|(name, text)| (name.to_string(), text.clone().into())).collect();
    let log = |path: PathBuf, had_nvidia| end_of(&path).ok().map(|bytes| privacy.log(&bytes, had_nvidia).into_bytes());
    for Outcome { gate, previews, .. } in outcomes {
        let own = folder.join(gate.name);
        let logs = [LOG].into_iter().chain(Layout::LOGS).map(|name| (name, log(own.join(name), gate.loads_nvidia)));
        let previews = previews.iter().map(|name| (name.as_str(), fs::read(own.join(name)).ok()));
        let dump = fs::read(own.join(DUMP)).ok().filter(|_| !gate.loads_nvidia).map(|dump| privacy.dump(dump));
        let found = logs.chain(previews).chain([(DUMP, dump)]);
        members.extend(found.filter_map(|(name, bytes)| Some((format!("{}/{name}", gate.name), bytes?))));
    }
    if let Some(game) = game.and_then(|folder| Game::find(folder).ok()) {
        let (layout, installation) = (game.layout(), Installation::of(&game).ok());
        let optiscalers = |name| installation.as_ref()?.beside_optiscaler(name);
        let logs = Layout::LOGS.map(|name| layout.folder.join(name)).into_iter().chain(optiscalers(optiscaler::LOG));
        let settings = [layout.ini()].into_iter().chain(optiscalers(optiscaler::INI));
        for (path, had_nvidia) in logs.map(|path| (path, true)).chain(settings.map(|path| (path, false))) {
            let name = format!("played/{}", path.file_name().unwrap_or_default().display());
            members.extend(log(path, had_nvidia).map(|bytes| (name, bytes)));
        }
    }

    let path = folder.with_extension("zip");
    let pack = || -> io::Result<()> {
        let mut zip = ZipWriter::new(File::create_new(&path)?);
        for (name, bytes) in members {
            zip.start_file(name, SimpleFileOptions::default().compression_method(zip::CompressionMethod::Deflated))?;
            zip.write_all(&bytes)?;
        }
        zip.finish()?.sync_all()
    };
    pack().map_err(files::failed("write", &path))?;
    Ok(path)
}
