//! Commit objects, in the format of `git cat-file commit`.

use std::fmt;

use bstr::ByteSlice;
use d4r_patch::{ObjectId, Time};

/// Who, and when.
#[derive(Clone, Debug)]
pub struct Signature {
    /// A person's or a program's name.
    pub name: String,
    /// The address, without angle brackets.
    pub email: String,
    /// The time and zone.
    pub time: Time,
}

impl Signature {
    /// The forge itself. Commit ids depend on this name and address, so they never change.
    pub fn forge(seconds: i64) -> Self {
        let time = Time { seconds, offset_minutes: 0 };
        Self { name: "d4r-forge".into(), email: "d4r-forge@invalid".into(), time }
    }

    fn parse(line: &str) -> Self {
        // Importers of old histories have written lines without an address, which git still reads.
        let (name, rest) = line.split_once('<').unwrap_or((line, ">"));
        let (email, when) = rest.rsplit_once('>').unwrap_or((rest, ""));
        let mut numbers = when.split_whitespace().map(|number| number.parse::<i64>().unwrap_or(0));
        let (seconds, zone) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0) as i32);
        let time = Time { seconds, offset_minutes: zone / 100 * 60 + zone % 100 };
        Self { name: name.trim().into(), email: email.into(), time }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Names come from patches; these characters would end the field or the header early.
        let clean = |text: &str| text.replace(|c: char| c.is_control() || c == '<' || c == '>', "");
        let (sign, minutes) = (if self.time.offset_minutes < 0 { '-' } else { '+' }, self.time.offset_minutes.abs());
        let (name, email, seconds) = (clean(&self.name), clean(&self.email), self.time.seconds.max(0));
        write!(f, "{} <{email}> {seconds} {sign}{:02}{:02}", name.trim(), minutes / 60, minutes % 60)
    }
}

/// A commit.
#[derive(Clone, Debug)]
pub struct Commit {
    /// Its files.
    pub tree: ObjectId,
    /// The first is the line of history that it continues.
    pub parents: Vec<ObjectId>,
    /// Who wrote the change.
    pub author: Signature,
    /// Who made the commit.
    pub committer: Signature,
    /// The subject, a blank line and the body.
    pub message: String,
}

impl Commit {
    /// Reads a commit object; `None` if it is malformed.
    pub fn parse(object: &[u8]) -> Option<Self> {
        let (headers, message) = object.split_once_str("\n\n").unwrap_or((object, b""));
        let latin1 = headers.lines().any(|line| line.eq_ignore_ascii_case(b"encoding ISO-8859-1"));
        let decode = |bytes: &[u8]| match latin1 {
            true => bytes.iter().copied().map(char::from).collect(),
            false => bytes.to_str_lossy().into_owned(),
        };
        let headers = decode(headers);
        let values = |name: &'static str| headers.lines().filter_map(move |line| line.strip_prefix(name));
        Some(Self {
            tree: values("tree ").next()?.parse().ok()?,
            parents: values("parent ").map(|id| id.parse().ok()).collect::<Option<_>>()?,
            author: Signature::parse(values("author ").next().unwrap_or_default()),
            committer: Signature::parse(values("committer ").next().unwrap_or_default()),
            message: decode(message),
        })
    }

    /// The commit object.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { tree, author, committer, .. } = self;
        let parents: String = self.parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let message = self.message.replace('\0', "");
        format!("tree {tree}\n{parents}author {author}\ncommitter {committer}\n\n{}\n", message.trim_end()).into_bytes()
    }

    /// The message's first paragraph, on one line.
    pub fn subject(&self) -> String {
        split_message(&self.message).0
    }

    /// The rest of the message.
    pub fn body(&self) -> &str {
        split_message(&self.message).1
    }
}

/// A message's first paragraph on one line, and the rest.
pub fn split_message(message: &str) -> (String, &str) {
    let message = message.trim();
    let first: Vec<&str> = message.split_inclusive('\n').take_while(|line| !line.trim().is_empty()).collect();
    let rest = &message[first.iter().map(|line| line.len()).sum()..];
    (first.iter().map(|line| line.trim()).collect::<Vec<_>>().join(" "), rest.trim_start_matches(['\r', '\n']))
}
