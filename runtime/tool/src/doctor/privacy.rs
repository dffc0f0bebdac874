//! Takes the user's name, and anything that looks like PTX, out of what is meant to be shared.

use std::collections::BTreeSet;
use std::env;

use d4r_settings::ini::Text;
use serde_json::Value;

const STAND_IN: &str = "USER";

/// Whether text looks like PTX or LLVM's IR. No log of ours holds any, but a translator's errors may quote it.
pub fn quotes_code(text: &str) -> bool {
    const DIRECTIVES: [&str; 9] =
        [".version ", ".target ", ".entry", ".func", ".reg ", ".param", ".shared ", ".global ", ".const "];
    // A register, and a type such as `.b32`.
    let has_operand = text.as_bytes().array_windows().any(|[first, second, third]| {
        *first == b'%' && second.is_ascii_alphanumeric()
            || *first == b'.' && b"bsuf".contains(second) && third.is_ascii_digit()
    });
    let numbers = text.split(',').filter(|part| part.trim().parse::<f64>().is_ok() || part.trim().starts_with("0x"));
    has_operand
        || DIRECTIVES.iter().any(|word| text.contains(word))
        || text.trim_end().ends_with(';')
        || numbers.count() > 3
}

/// Replaces the name of any profile's folder, which a log in another encoding may spell as we do not.
fn without_profiles(text: &str) -> String {
    let (mut clean, mut is_profile) = (String::new(), false);
    for part in text.split_inclusive(['\\', '/', '\n']) {
        let name = part.trim_end_matches(['\\', '/']);
        let is_folder = name.len() < part.len() && !name.is_empty();
        clean += &if is_profile && is_folder { part.replacen(name, STAND_IN, 1) } else { part.into() };
        is_profile = if name.is_empty() { is_profile } else { is_folder && name.eq_ignore_ascii_case("users") };
    }
    clean
}

/// The forms of the user's name, the longest first.
pub struct Privacy(Vec<String>);

impl Privacy {
    pub fn of_this_user() -> Self {
        let variable = |name| env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        let last = |path: String| path.rsplit(['/', '\\']).find(|name| !name.is_empty()).map(str::to_owned);
        // `TEMP` often has the profile's folder in its short form, such as `ZOEQUI~1`.
        let profile = |path: String| {
            path.split('\\').skip_while(|name| !name.eq_ignore_ascii_case("users")).nth(1).map(str::to_owned)
        };
        let names = ["USERNAME", "USER", "LOGNAME", "COMPUTERNAME"].map(variable).into_iter();
        let folders = ["USERPROFILE", "HOME"].map(|name| variable(name).and_then(last));
        Self::new(names.chain(folders).chain(["TEMP", "TMP"].map(|name| variable(name).and_then(profile))).flatten())
    }

    fn new(names: impl Iterator<Item = String>) -> Self {
        let forms = names
            .filter(|name| !name.trim().is_empty())
            .flat_map(|name| [name.to_lowercase(), name.to_uppercase(), name]);
        let mut forms = Vec::from_iter(BTreeSet::from_iter(forms));
        forms.sort_by_key(|form| usize::MAX - form.len());
        Self(forms)
    }

    /// Replaces each form where it is a whole word, so that a short name does not spoil other words.
    pub fn text(&self, text: &str) -> String {
        let (mut clean, mut rest) = (String::new(), text);
        while let Some(next) = rest.chars().next() {
            let is_here = |form: &&String| {
                let is_form = rest.get(..form.len()).is_some_and(|start| start.eq_ignore_ascii_case(form));
                is_form
                    && !clean.ends_with(char::is_alphanumeric)
                    && !rest[form.len()..].starts_with(char::is_alphanumeric)
            };
            let (kept, length) = self
                .0
                .iter()
                .find(is_here)
                .map_or((&rest[..next.len_utf8()], next.len_utf8()), |form| (STAND_IN, form.len()));
            clean.push_str(kept);
            rest = &rest[length..];
        }
        without_profiles(&clean)
    }

    /// Cleans every string that is not one of the format's own words.
    pub fn json(&self, value: Value) -> Value {
        const OWN_WORDS: [&str; 4] = ["run", "name", "status", "kind"];
        match value {
            Value::String(text) => self.text(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.json(item)).collect(),
            Value::Object(members) => {
                let clean = |(key, value): (String, Value)| {
                    (if OWN_WORDS.contains(&&*key) { value } else { self.json(value) }, key)
                };
                members.into_iter().map(clean).map(|(value, key)| (key, value)).collect()
            }
            other => other,
        }
    }

    /// Cleans a log. Of a process that has had NVIDIA's code, lines that look like PTX or LLVM's IR are left out.
    pub fn log(&self, bytes: &[u8], had_nvidia: bool) -> String {
        let bytes = Text::decode(bytes)
            .map_or_else(|| bytes.iter().copied().filter(|&byte| byte != 0).collect(), |text| text.bytes);
        let text = String::from_utf8_lossy(&bytes);
        let is_code = |line: &str| had_nvidia && quotes_code(line);
        let lines = text
            .split_inclusive('\n')
            .map(|line| if is_code(line) { "(a line that may be code is left out)\n" } else { line });
        self.text(&lines.collect::<String>())
    }

    /// Overwrites each form, in UTF-8 and UTF-16, and keeps the length. A form of one or two bytes is too common to tell.
    pub fn dump(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for form in &self.0 {
            let wide: Vec<u8> = form.encode_utf16().flat_map(u16::to_le_bytes).collect();
            for (form, blank) in
                [(form.as_bytes(), &b"x"[..]), (&wide, b"x\0")].into_iter().filter(|(form, _)| form.len() > 2)
            {
                for at in 0..bytes.len().saturating_sub(form.len() - 1) {
                    if bytes[at..][..form.len()].eq_ignore_ascii_case(form) {
                        bytes[at..][..form.len()].copy_from_slice(&blank.repeat(form.len() / blank.len()));
                    }
                }
            }
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn privacy() -> Privacy {
        Privacy::new(["Zoë Quill", "al", "pass", ""].map(String::from).into_iter())
    }

    #[test]
    fn a_name_goes_in_any_case_but_only_as_a_whole_word() {
        assert_eq!(
            privacy().text(r"C:\Users\ZOË QUILL\al: all of Al's zoë quill"),
            r"C:\Users\USER\USER: all of USER's USER"
        );
        let json = serde_json::json!({"status": "pass", "facts": [{"path": "/home/pass"}]});
        assert_eq!(privacy().json(json), serde_json::json!({"status": "pass", "facts": [{"path": "/home/USER"}]}));
    }

    #[test]
    fn a_name_goes_in_any_encoding() {
        let wide = Vec::from_iter("\u{FEFF}Dir=D:\\al".encode_utf16().flat_map(u16::to_le_bytes));
        assert_eq!(privacy().log(&wide, false), r"Dir=D:\USER");
        assert_eq!(privacy().log(b"C:\\\\Users\\\\Zo\xEB Quill\\\\a\\b", false), r"C:\\Users\\USER\\a\b");
    }

    #[test]
    fn a_dump_keeps_its_length() {
        let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let dump = [&b"\x01"[..], &wide(r"\Zoë Quill\"), "zoë quill".as_bytes()].concat();
        assert_eq!(privacy().dump(dump), [&b"\x01"[..], &wide(r"\xxxxxxxxx\"), b"xxxxxxxxxx"].concat());
    }

    #[test]
    fn code_is_left_out_only_where_it_may_be_nvidias() {
        let log = b"error at:\n  mov.b32 a, b;\r\n.visible .entry k(\nat \"add.s32 a\" 3\n12, 200, 31, 7,\nend\n";
        assert_eq!(
            privacy().log(log, true).lines().filter(|line| !line.contains("left out")).collect::<Vec<_>>(),
            ["error at:", "end"]
        );
        assert_eq!(privacy().log(log, false).as_bytes(), log);
    }
}
