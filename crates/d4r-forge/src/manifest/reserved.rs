//! The names in `dist/` that are the forge's own. No output may take those of a dist's documents.

/// The list of hashes, as `sha256sum -c` reads it.
pub const SUMS: &str = "SHA256SUMS";
/// The record of how the dist was made.
pub const RECORD: &str = "dist.json";
/// The CycloneDX bill of materials, which `dist` adds.
pub const SBOM: &str = "sbom.cdx.json";
/// The licence texts of sources and crates, which `dist` adds.
pub const LICENSES: &str = "THIRD-PARTY-LICENSES.txt";

/// Says why a component cannot have an output at `path`.
pub fn check_path(path: &str) -> Result<(), String> {
    let top = path.split('/').next().unwrap_or(path);
    if [SUMS, RECORD, SBOM, LICENSES].iter().any(|own| own.eq_ignore_ascii_case(top)) {
        return Err(format!("the forge writes {top} itself"));
    }
    if path.contains(|c: char| c.is_control() || c == '\\') {
        return Err(format!("the output {path:?} has a backslash or a control character in its name"));
    }
    Ok(())
}

/// What follows `NAME-VERSION-PROFILE` in the name of a release's zip file.
pub const ZIP: &str = ".zip";
/// Likewise for the tarball.
pub const TARBALL: &str = ".tar.gz";
/// Likewise for the hashes of the release's other files.
pub const HASHES: &str = ".sha256";
/// Likewise for the source bundle.
pub const BUNDLE: &str = "-source.tar.gz";
/// Likewise for the bill of materials.
pub const RELEASE_SBOM: &str = ".cdx.json";
/// Likewise for the provenance.
pub const PROVENANCE: &str = ".intoto.json";
/// All of those.
pub const RELEASE_ENDINGS: [&str; 6] = [ZIP, TARBALL, HASHES, BUNDLE, RELEASE_SBOM, PROVENANCE];
