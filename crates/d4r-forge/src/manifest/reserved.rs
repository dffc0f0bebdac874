//! The names in a dist that are the forge's own, and that no output may take.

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
