//! The names by which vulnerability scanners know a source: package URLs and CPEs.

use std::fmt;
use std::str::FromStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// What a source states of itself.
#[derive(Clone, Debug, Default)]
pub struct Package {
    /// Its version.
    pub version: Option<String>,
    /// Its package URL.
    pub purl: Option<Purl>,
    /// Its CPE.
    pub cpe: Option<Cpe>,
}

/// A package URL (ECMA-427): `pkg:TYPE/NAMESPACE/NAME@VERSION?QUALIFIERS#SUBPATH`. Each part is held encoded.
#[derive(Clone, Debug)]
pub struct Purl {
    /// The type, the namespace and the name.
    path: String,
    version: Option<String>,
    /// The qualifiers and the subpath, with their marks.
    rest: String,
}

fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Purl {
    /// One with no version. The qualifiers must be in the order of their keys.
    pub fn new(path: &[&str], qualifiers: &[(&str, String)], subpath: Option<&str>) -> Self {
        let joined = |parts: &[&str]| Vec::from_iter(parts.iter().map(|part| encoded(part))).join("/");
        let pairs = Vec::from_iter(qualifiers.iter().map(|(key, value)| format!("{key}={}", encoded(value))));
        let mut rest = if pairs.is_empty() { String::new() } else { format!("?{}", pairs.join("&")) };
        rest.extend(subpath.map(|subpath| format!("#{}", joined(&Vec::from_iter(subpath.split('/'))))));
        Self { path: joined(path), version: None, rest }
    }

    /// Whether its version is a tag or a commit, as for a repository on GitHub.
    pub fn names_repository(&self) -> bool {
        self.path.split_once('/').is_some_and(|(kind, _)| ["github", "bitbucket"].contains(&kind))
    }

    /// The same with `version`, unless it has one.
    pub fn or_at(self, version: Option<&str>) -> Self {
        Self { version: self.version.or(version.map(encoded)), ..self }
    }

    /// The same with no version, if it has one.
    pub fn without_version(self) -> Option<Self> {
        self.version.is_some().then_some(Self { version: None, ..self })
    }
}

impl FromStr for Purl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.strip_prefix("pkg:").ok_or("it must start with `pkg:`")?.trim_start_matches('/');
        if !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("a space or a letter outside ASCII must be written with `%`");
        }
        let (text, rest) = text.split_at(text.find(['?', '#']).unwrap_or(text.len()));
        // npm's namespaces start with an `@`, and a tag may hold a `/`.
        let (path, version) = match text.rsplit_once('@') {
            Some((path, version)) if !path.ends_with('/') || !version.contains('/') => (path, Some(version)),
            _ => (text, None),
        };
        let (kind, name) = path.split_once('/').unwrap_or((path, ""));
        let is_type = kind.starts_with(|c: char| c.is_ascii_alphabetic())
            && kind.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
        if !is_type || name.split('/').any(str::is_empty) || version == Some("") {
            return Err("it needs a type and a name, and a version after an `@`");
        }
        let path = format!("{}/{name}", kind.to_ascii_lowercase());
        Ok(Self { path, version: version.map(String::from), rest: rest.into() })
    }
}

impl fmt::Display for Purl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.version.as_ref().map(|version| format!("@{version}")).unwrap_or_default();
        write!(f, "pkg:{}{version}{}", self.path, self.rest)
    }
}

/// A CPE (NIST IR 7695): a formatted string of version 2.3, or a URI of 2.2. Each field is held escaped.
#[derive(Clone, Debug)]
pub struct Cpe {
    is_uri: bool,
    /// The part, the vendor, the product, the version and so on; empty for any value.
    fields: [String; 11],
}

const CPE_VERSION: usize = 3;
const CPE_TARGET_SOFTWARE: usize = 8;
const URI_FIELDS: usize = 7;

impl Cpe {
    /// An application of any vendor, with no version.
    pub fn of_product(product: &str, target_software: Option<&str>) -> Self {
        let mut cpe = Self { is_uri: false, fields: Default::default() };
        (cpe.fields[0], cpe.fields[2]) = ("a".into(), cpe.escaped(product));
        cpe.fields[CPE_TARGET_SOFTWARE] = target_software.unwrap_or_default().into();
        cpe
    }

    fn escaped(&self, text: &str) -> String {
        let escape = |c: char| match c {
            _ if c.is_ascii_alphanumeric() || "._-".contains(c) => c.to_ascii_lowercase().to_string(),
            _ if !c.is_ascii_graphic() => "_".into(),
            _ if self.is_uri => format!("%{:02x}", c as u8),
            _ => format!("\\{c}"),
        };
        text.chars().map(escape).collect()
    }

    /// The same with `version`, unless it has one.
    pub fn or_at(mut self, version: Option<&str>) -> Self {
        if self.fields[CPE_VERSION].is_empty() {
            self.fields[CPE_VERSION] = self.escaped(version.unwrap_or_default());
        }
        self
    }

    /// The same with no version, if it has one.
    pub fn without_version(mut self) -> Option<Self> {
        (!std::mem::take(&mut self.fields[CPE_VERSION]).is_empty()).then_some(self)
    }
}

impl FromStr for Cpe {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_uri = text.starts_with("cpe:/");
        let text = text.strip_prefix(if is_uri { "cpe:/" } else { "cpe:2.3:" });
        let (text, mut is_escaped) = (text.ok_or("it must start with `cpe:2.3:` or `cpe:/`")?, false);
        let written = Vec::from_iter(text.split(|c| {
            let ends_field = c == ':' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            ends_field
        }));
        let mut fields: [String; 11] = Default::default();
        if written.len() > if is_uri { URI_FIELDS } else { fields.len() } {
            return Err("it has too many fields");
        }
        fields.iter_mut().zip(written).filter(|(_, text)| *text != "*").for_each(|(field, text)| *field = text.into());
        if !text.bytes().all(|byte| byte.is_ascii_graphic()) || is_escaped {
            Err("it can hold only ASCII, has `_` for a space, and cannot end in a `\\`")
        } else if !["a", "h", "o"].contains(&fields[0].as_str()) || fields[2].is_empty() {
            Err("it needs a part (`a`, `h` or `o`), a vendor and a product")
        } else {
            Ok(Self { is_uri, fields })
        }
    }
}

impl fmt::Display for Cpe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_uri {
            return write!(f, "cpe:/{}", self.fields.join(":").trim_end_matches(':'));
        }
        write!(
            f,
            "cpe:2.3:{}",
            self.fields.each_ref().map(|field| if field.is_empty() { "*" } else { field }).join(":")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_purl_gets_a_version_only_where_it_has_none() {
        for (written, expected) in [
            ("pkg:deb/debian/zlib?arch=source", "pkg:deb/debian/zlib@1:2%2Bb?arch=source"),
            ("pkg:NPM/@scope/name#lib", "pkg:npm/@scope/name@1:2%2Bb#lib"),
            ("pkg:github/a/b@release/3?x=y@z", "pkg:github/a/b@release/3?x=y@z"),
        ] {
            assert_eq!(written.parse::<Purl>().unwrap().or_at(Some("1:2+b")).to_string(), expected);
        }
        for wrong in ["zlib", "pkg:zlib", "pkg:zlib@1", "pkg:generic/", "pkg:generic/@1", "pkg:a/b@", "pkg:a/b c"] {
            assert!(wrong.parse::<Purl>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_cpe_gets_all_its_fields_and_a_version_where_it_has_none() {
        for (written, expected) in [
            (r"cpe:2.3:a:a\:b:c", r"cpe:2.3:a:a\:b:c:1.2\+b:*:*:*:*:*:*:*"),
            ("cpe:2.3:o:*:c:*:p1:*:*:*:*:*:*", r"cpe:2.3:o:*:c:1.2\+b:p1:*:*:*:*:*:*"),
            ("cpe:2.3:a:b:c:3", "cpe:2.3:a:b:c:3:*:*:*:*:*:*:*"),
            ("cpe:/a:b:c", "cpe:/a:b:c:1.2%2bb"),
        ] {
            assert_eq!(written.parse::<Cpe>().unwrap().or_at(Some("1.2+B")).to_string(), expected);
        }
        for wrong in ["b:c", "cpe:2.3:b:c:d", "cpe:2.3:a:b", "cpe:2.3:a:b:c d", "cpe:/a:b:c:::::", r"cpe:2.3:a:b:c\"] {
            assert!(wrong.parse::<Cpe>().is_err(), "{wrong}");
        }
    }
}
