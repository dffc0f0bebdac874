//! Checks `[release]`, and the keys of the other tables that only a release needs.

use std::collections::BTreeMap;
use std::str::FromStr;

use globset::{GlobBuilder, GlobSetBuilder};
use regex::bytes::{Regex, RegexBuilder};
use toml::Spanned;

use super::check::{each, inner_path, name, reference};
use super::diagnostic::{Checked, Problem};
use super::package::Package;
use super::raw::{self, Severity, Text, Texts};
use super::release::{CodeObjects, Forbid, Globs, Rules};
use crate::manifest::license::License;

pub(super) fn check(manifest: &raw::Manifest) -> Checked<Rules> {
    let raw = &manifest.release;
    let symbols = |(file, symbols): (&Text, &Vec<Text>)| {
        Ok((inner_path(file)?, symbols.iter().map(|symbol| symbol.get_ref().clone()).collect()))
    };
    let exports = manifest.component.iter().map(|(name, component)| {
        Ok((name.get_ref().clone(), component.exports.iter().map(symbols).collect::<Checked<_>>()?))
    });
    let packages = manifest.source.iter().map(|(name, source)| Ok((name.get_ref().clone(), package(source)?)));
    Ok(Rules {
        license: manifest.project.license.as_ref().map(license).transpose()?,
        source_licenses: licenses(&manifest.source, |source| &source.license)?,
        packages: packages.collect::<Checked<_>>()?,
        component_licenses: licenses(&manifest.component, |component| &component.license)?,
        exports: exports.collect::<Checked<_>>()?,
        build_paths: raw.build_paths.unwrap_or(Severity::Warn),
        build_paths_except: globs(&raw.build_paths_except)?,
        system_libraries: raw.system_libraries.is_some().then(|| globs(&raw.system_libraries)).transpose()?,
        bundle_exclude: globs(&raw.bundle_exclude)?,
        forbid: raw.forbid.iter().map(forbid).collect::<Checked<_>>()?,
        code_objects: raw.code_objects.iter().map(|raw| code_objects(raw, manifest)).collect::<Checked<_>>()?,
    })
}

fn package(source: &raw::Source) -> Checked<Package> {
    fn parsed<T: FromStr<Err = &'static str>>(text: &Option<Text>, what: &str, like: &str) -> Checked<Option<T>> {
        let parse = |text: &Text| {
            let problem = |why| Problem::at(text, format!("this is not {what}: {why}"));
            text.get_ref().trim().parse().map_err(|why| problem(why).hint(format!("write it like `{like}`")))
        };
        text.as_ref().map(parse).transpose()
    }
    let version = |text: &Text| match text.get_ref().trim() {
        version if !version.is_empty() && !version.contains(char::is_control) => Ok(version.to_owned()),
        _ => Err(Problem::at(text, "`version` must not be empty or hold a control character")),
    };
    Ok(Package {
        version: source.version.as_ref().map(version).transpose()?,
        purl: parsed(&source.purl, "a package URL", "pkg:deb/debian/zlib")?,
        cpe: parsed(&source.cpe, "a CPE", "cpe:2.3:a:zlib:zlib")?,
    })
}

fn license(text: &Text) -> Checked<License> {
    License::declared(text.get_ref()).map_err(|error| {
        let term = error.original.get(error.span).filter(|term| !term.is_empty()).map(|term| format!(" `{term}`"));
        Problem::at(text, format!("this is not an SPDX expression: {}{}", error.reason, term.unwrap_or_default()))
            .hint("write it like `MIT OR Apache-2.0` or `GPL-3.0-only`; a licence of your own is `LicenseRef-NAME`")
    })
}

fn licenses<T>(table: &BTreeMap<Text, T>, key: fn(&T) -> &Option<Text>) -> Checked<BTreeMap<String, License>> {
    let declared = table.iter().filter_map(|(name, entry)| Some((name, key(entry).as_ref()?)));
    declared.map(|(name, text)| Ok((name.get_ref().clone(), license(text)?))).collect()
}

fn globs(list: &Option<Texts>) -> Checked<Globs> {
    let (mut set, mut patterns) = (GlobSetBuilder::new(), Vec::new());
    for text in list.iter().flat_map(Spanned::get_ref) {
        let pattern = text.get_ref();
        let anywhere = if pattern.contains('/') { pattern.clone() } else { format!("**/{pattern}") };
        let glob =
            GlobBuilder::new(&anywhere).case_insensitive(true).literal_separator(true).backslash_escape(true).build();
        set.add(glob.map_err(|error| Problem::at(text, format!("this is not a glob: {}", error.kind())))?);
        patterns.push(pattern.clone());
    }
    let span = list.as_ref().map_or(0..0, Spanned::span);
    Ok(Globs { patterns, set: set.build().map_err(|error| Problem::new(span, error.to_string()))? })
}

fn regex(text: &Text) -> Checked<Regex> {
    RegexBuilder::new(text.get_ref()).unicode(false).dot_matches_new_line(true).build().map_err(|error| {
        let reason = error.to_string();
        let reason = reason.rsplit("error: ").next().unwrap_or_default();
        Problem::at(text, format!("this is not a regular expression: {reason}"))
    })
}

fn forbid(raw: &raw::Forbid) -> Checked<Forbid> {
    let hash = |text: &Text| text.get_ref().parse().map_err(|_| Problem::at(text, "a hash must be 64 hex digits"));
    let rule = Forbid {
        what: raw.what.get_ref().clone(),
        names: globs(&raw.names)?,
        sha256: each(&raw.sha256, hash)?,
        content: each(&raw.content, regex)?,
        unless: each(&raw.unless, regex)?,
        except: globs(&raw.except)?,
    };
    if rule.names.patterns.is_empty() && rule.sha256.is_empty() && rule.content.is_empty() {
        return Err(Problem::at(&raw.what, "this rule can match nothing").hint("add `names`, `sha256` or `content`"));
    }
    match &raw.unless {
        Some(unless) if rule.content.is_empty() => Err(Problem::at(unless, "`unless` goes with `content`")),
        _ => Ok(rule),
    }
}

fn code_objects(raw: &raw::CodeObjects, manifest: &raw::Manifest) -> Checked<CodeObjects> {
    let span = raw.targets.span();
    let folder = raw.folder.clone().unwrap_or_else(|| Spanned::new(span.clone(), "kernels/{target}".into()));
    let template = inner_path(&folder)?;
    if !template.contains("{target}") {
        return Err(Problem::at(&folder, "`folder` must hold `{target}`, to keep the targets apart"));
    }
    if raw.targets.get_ref().is_empty() {
        return Err(Problem::at(&raw.targets, "this names no target"));
    }
    let target = |text: &Text| Ok((name(text)?, template.replace("{target}", text.get_ref()) + "/"));
    let every = || Spanned::new(span.clone(), vec![Spanned::new(span.clone(), "*.hsaco".to_owned())]);
    let profile = |text: &Text| match text.get_ref().as_str() {
        "all" if manifest.profile.is_empty() => name(text),
        _ => reference(text, "profile", &manifest.profile),
    };
    Ok(CodeObjects {
        targets: raw.targets.get_ref().iter().map(target).collect::<Checked<_>>()?,
        kernels: globs(&Some(raw.kernels.clone().unwrap_or_else(every)))?,
        profiles: each(&raw.profiles, profile)?,
    })
}
