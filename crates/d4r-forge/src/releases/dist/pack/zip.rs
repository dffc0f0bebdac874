//! Frames deflate streams as a zip file (PKWARE's APPNOTE, 4.3). The `zip` crate insists on compressing by itself.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};

use super::LAST_BLOCK;
use super::piece::Deflated;

/// In a 32-bit field: the value is in a ZIP64 field.
const SEE_ZIP64: u32 = u32::MAX;
/// From this size on a member gets ZIP64 fields. It leaves room for data that deflate makes longer.
const ZIP64_SIZE: u64 = 0xF000_0000;
/// The versions of the format that deflate and ZIP64 need.
const VERSION_DEFLATE: u16 = 20;
const VERSION_ZIP64: u16 = 45;
const MADE_ON_UNIX: u16 = 3 << 8;
const NAME_IS_UTF8: u16 = 1 << 11;
const DEFLATE: u16 = 8;
const REGULAR_FILE: u32 = 0o100_000;

/// The values, one after another, in little-endian order.
macro_rules! fields {
    ($($value:expr),* $(,)?) => { [$(&$value.to_le_bytes()[..]),*].concat() };
}

#[derive(Default)]
struct Entry {
    name: String,
    mode: u32,
    offset: u64,
    size: u64,
    packed: u64,
    crc: crc32fast::Hasher,
}

/// A zip file that is being written.
pub struct Zip {
    file: BufWriter<File>,
    position: u64,
    /// As MS-DOS has it: the date above the time of day.
    time: u32,
    current: Entry,
    directory: Vec<u8>,
    count: u64,
}

impl Entry {
    /// The fields that the local header and the directory share, up to the length of the name.
    fn common(&self, time: u32, zip64: bool) -> Vec<u8> {
        let narrow = |size: u64| if zip64 { SEE_ZIP64 } else { size as u32 };
        let (version, crc) = (if zip64 { VERSION_ZIP64 } else { VERSION_DEFLATE }, self.crc.clone().finalize());
        fields![
            version,
            NAME_IS_UTF8,
            DEFLATE,
            time,
            crc,
            narrow(self.packed),
            narrow(self.size),
            self.name.len() as u16
        ]
    }

    fn local_header(&self, time: u32) -> Vec<u8> {
        let zip64 = self.size >= ZIP64_SIZE;
        let extra = if zip64 { fields![1u16, 16u16, self.size, self.packed] } else { Vec::new() };
        [b"PK\x03\x04", &self.common(time, zip64)[..], &fields![extra.len() as u16], self.name.as_bytes(), &extra]
            .concat()
    }

    fn directory_header(&self, time: u32) -> Vec<u8> {
        let zip64 = self.size >= ZIP64_SIZE || self.offset >= SEE_ZIP64.into();
        let extra = if zip64 { fields![1u16, 24u16, self.size, self.packed, self.offset] } else { Vec::new() };
        let offset = if zip64 { SEE_ZIP64 } else { self.offset as u32 };
        // No comment, the first disk, no internal attributes.
        let rest = fields![extra.len() as u16, 0u16, 0u16, 0u16, (REGULAR_FILE | self.mode) << 16, offset];
        let made_by = fields![MADE_ON_UNIX | VERSION_ZIP64];
        [b"PK\x01\x02", &made_by[..], &self.common(time, zip64), &rest, self.name.as_bytes(), &extra].concat()
    }
}

impl Zip {
    /// Starts a zip file whose members all have this time, in seconds since 1970.
    pub fn new(file: BufWriter<File>, seconds: i64) -> Self {
        let at =
            jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_second(seconds).unwrap_or(jiff::Timestamp::MAX));
        let date = ((at.year().clamp(1980, 2107) - 1980) as u32) << 9 | (at.month() as u32) << 5 | at.day() as u32;
        let time = date << 16 | (at.hour() as u32) << 11 | (at.minute() as u32) << 5 | (at.second() as u32 / 2);
        Self { file, position: 0, time, current: Entry::default(), directory: Vec::new(), count: 0 }
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.position += bytes.len() as u64;
        self.file.write_all(bytes)
    }

    fn list(&mut self, entry: &Entry) {
        self.directory.extend(entry.directory_header(self.time));
        self.count += 1;
    }

    /// Adds a member in one step.
    pub fn add_whole(&mut self, name: String, mode: u32, content: &Deflated) -> io::Result<()> {
        let packed = (content.bytes.len() + LAST_BLOCK.len()) as u64;
        let entry = Entry { name, mode, offset: self.position, size: content.length, packed, crc: content.crc.clone() };
        self.list(&entry);
        [&entry.local_header(self.time), &content.bytes, &LAST_BLOCK[..]].iter().try_for_each(|part| self.put(part))
    }

    /// Starts a member whose content follows in parts.
    pub fn start(&mut self, name: String, mode: u32, size: u64) -> io::Result<()> {
        self.current = Entry { name, mode, offset: self.position, size, ..Entry::default() };
        self.put(&self.current.local_header(self.time))
    }

    pub fn append(&mut self, part: &Deflated) -> io::Result<()> {
        self.current.crc.combine(&part.crc);
        self.current.packed += part.bytes.len() as u64;
        self.put(&part.bytes)
    }

    /// Ends that member, and fills in its header.
    pub fn end(&mut self) -> io::Result<()> {
        self.put(&LAST_BLOCK)?;
        let mut entry = std::mem::take(&mut self.current);
        entry.packed += LAST_BLOCK.len() as u64;
        self.list(&entry);
        self.file.seek(SeekFrom::Start(entry.offset))?;
        self.file.write_all(&entry.local_header(self.time))?;
        self.file.seek(SeekFrom::Start(self.position)).map(drop)
    }

    /// Writes the directory.
    pub fn finish(mut self) -> io::Result<()> {
        let (directory, start, count) = (std::mem::take(&mut self.directory), self.position, self.count);
        let size = directory.len() as u64;
        self.put(&directory)?;
        if count >= u16::MAX.into() || self.position >= SEE_ZIP64.into() {
            let end =
                fields![44u64, MADE_ON_UNIX | VERSION_ZIP64, VERSION_ZIP64, 0u32, 0u32, count, count, size, start];
            let locator = fields![0u32, self.position, 1u32];
            self.put(&[b"PK\x06\x06", &end[..], b"PK\x06\x07", &locator].concat())?;
        }
        let narrow = |value: u64| u32::try_from(value).unwrap_or(SEE_ZIP64);
        let count = u16::try_from(count).unwrap_or(u16::MAX);
        self.put(&[b"PK\x05\x06", &fields![0u16, 0u16, count, count, narrow(size), narrow(start), 0u16][..]].concat())?;
        self.file.flush()
    }
}

/// Each of the three limits of the old format is passed, and Info-ZIP's `unzip` reads the result.
#[cfg(all(test, unix))]
mod tests {
    use std::path::Path;

    use super::super::piece::deflate;
    use super::*;

    /// Writes an archive that starts with a hole of `lead` bytes, as a self-extractor's would with its program.
    fn archive(lead: u64, fill: impl FnOnce(&mut Zip) -> io::Result<()>) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut zip = Zip::new(BufWriter::new(file.reopen().unwrap()), 1_700_000_000);
        zip.position = zip.file.seek(SeekFrom::Start(lead)).unwrap();
        fill(&mut zip).and_then(|()| zip.finish()).unwrap();
        file
    }

    fn add(zip: &mut Zip, name: &str) -> io::Result<()> {
        zip.add_whole(name.into(), 0o644, &deflate(&[], name.as_bytes()).unwrap())
    }

    fn add_in_parts(zip: &mut Zip, name: &str, part: &[u8], count: u64) -> io::Result<()> {
        let part = deflate(&[], part).unwrap();
        zip.start(name.into(), 0o644, part.length * count)?;
        (0..count).try_for_each(|_| zip.append(&part)).and_then(|()| zip.end())
    }

    /// It must not even warn: it mends some faults, and says so.
    #[track_caller]
    fn unzip(option: &str, archive: &Path) -> String {
        let output = std::process::Command::new("unzip").arg(option).arg(archive).output().expect("run scripts/test");
        assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn unzip_reads_as_many_members_as_16_bits_can_count_and_more() {
        let content = deflate(&[], b"x").unwrap();
        for count in [0xFFFE, 0xFFFF, 0x1_0001] {
            let file = archive(0, |zip| (0..count).try_for_each(|at| zip.add_whole(at.to_string(), 0o644, &content)));
            assert!(unzip("-p", file.path()) == "x".repeat(count));
            assert!(unzip("-Zt", file.path()).starts_with(&format!("{count} files")));
        }
    }

    #[test]
    fn unzip_reads_members_before_at_and_past_an_offset_of_4_gib() {
        // The directory alone is past the limit; then one member; then all, from the very value that means ZIP64.
        for lead in [(1 << 32) - 100, (1 << 32) - 20, (1 << 32) - 2, (1 << 32) - 1, 1 << 32] {
            let file = archive(lead, |zip| add(zip, "first").and_then(|()| add_in_parts(zip, "second", b"-", 2)));
            assert_eq!(unzip("-p", file.path()), "first--", "{lead:#x}");
        }
    }

    #[test]
    fn unzip_reads_a_member_of_more_than_4_gib() {
        let file =
            archive(0, |zip| add_in_parts(zip, "large", &vec![0; 1 << 20], 4097).and_then(|()| add(zip, "after")));
        assert!(unzip("-tq", file.path()).starts_with("No errors detected"));
        assert!(unzip("-Zt", file.path()).starts_with(&format!("2 files, {} bytes", (4097u64 << 20) + 5)));
    }
}
