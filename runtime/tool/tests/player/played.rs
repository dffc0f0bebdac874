//! `doctor --game` says whether DLSS ran. `testkit/suites/stock` shows that the shim writes these lines.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::pc::{PROVIDER, Pc};

#[test]
fn each_state_of_the_logs_has_its_verdict() {
    Pc::new().doctor().gate("game", "fail", &["d4r is not installed in"]);
    let (pc, _) = Pc::new().installed();
    pc.doctor().gives(0, &[]).gate("played", "skip", &["has not run in this game yet", "--as NAME"]);
    pc.write("game/OptiScaler.log", "started");
    pc.doctor().gives(1, &[]).gate("played", "fail", &["never called d4r"]);

    let log = format!("{PROVIDER}/d4r_nvngx.log");
    for (lines, status, words) in [
        ("1]: DLSS ran 0 frames|1]: DLSS ran 5400 frames|1]: Shutdown: OK", "pass", "\"frames\":5400"),
        ("1]: Init_Ext: no card|1]: DLSS ran 0 frames|2]: DLSS ran 9 frames", "pass", "DLSS ran 9 frames"),
        (
            "1]: DLSS ran 9 frames|2]: DLSS ran 0 frames|2]: Init_Ext: no card",
            "fail",
            "another upscaler; the log says: Init_Ext: no card",
        ),
        ("1]: DLSS ran 9 frames|2]: InstallCommandBackend: OK", "fail", "never called d4r"),
        (
            "1]: EvaluateFeature: bad format|1]: DLSS ran 0 frames; 70 failed",
            "fail",
            "0 frames; the log says: EvaluateFeature",
        ),
        ("1]: EvaluateFeature: bad format|1]: DLSS ran 9 frames; 2 failed", "warn", "2 frames were not upscaled"),
        ("1]: CreateFeature: no memory|1]: DLSS ran 9 frames", "fail", "then d4r refused a feature"),
        ("1]: DLSS ran 1 frames; 54000 failed", "fail", "most frames were not upscaled"),
        ("1]: Init_Ext: no card|1]: InstallCommandBackend: OK|1]: DLSS ran 9 frames", "pass", "9 frames"),
    ] {
        pc.write(&log, String::from_iter(lines.split('|').map(|line| format!("d4r-nvngx[{line}\r\n"))));
        pc.doctor().gate("played", status, &[words]);
    }

    pc.write(&log, "d4r-nvngx[1]: DLSS ran 9 frames\n");
    let run = pc.doctor();
    run.gives(0, &["In the game, DLSS ran 9 frames."]);
    assert!(
        ["d4r_nvngx.log", "OptiScaler.log", "OptiScaler.ini"]
            .iter()
            .all(|name| run.zip().contains_key(&format!("played/{name}")))
    );
    let age = |file: &str, days: u64| {
        let time = SystemTime::now() - Duration::from_secs(days * 86400 + 60);
        File::options().write(true).open(pc.0.path(file)).unwrap().set_modified(time).unwrap();
    };
    age("game/d4r-backup/journal.json", 40);
    age(&log, 30);
    pc.doctor().gate("played", "warn", &["30 days ago", "has run since, without DLSS"]);
    age("game/OptiScaler.log", 30);
    pc.install("game --as version.dll").gives(0, &[]);
    pc.doctor().gate("played", "skip", &["since the last install"]);
    pc.write("game/OptiScaler.log", "started");
    pc.doctor().gate("played", "fail", &["never called d4r"]);
}
