//! `ptx-cost` counts what each rewrite costs, in the first release and now. With `--time` it times them on an NVIDIA
//! GPU instead, beside their originals.

use std::env;
use std::process::ExitCode;

use d4r_ptx_proof::Gpu;
use d4r_ptx_proof::translated::{self, Cost, ROWS, Route};

fn count() {
    println!(
        "| Rewrite | PTX on the path | gfx1201 | Ratio | AMD's functions | Patched | Scratch | ZLUDA's routines | Strict |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    let frame = Cost::of_frame();
    for row in ROWS {
        let (before, now) = (row.cost(Route::Released, &frame), row.cost(Route::Current, &frame).expect("it has one"));
        let both = |show: fn(&Cost) -> String| match (before.as_ref().map(show), show(&now)) {
            (Some(before), now) if before != now => format!("{before} → {now}"),
            (_, now) => now,
        };
        let ratio = |before: &Cost| match (now.code.instructions, before.code.instructions) {
            (after, first @ 1..) if before.code.routines == now.code.routines => {
                format!("{:.2}", after as f64 / first as f64)
            }
            _ => String::new(),
        };
        let cells = [
            row.name.into(),
            both(|cost| cost.path.to_string()),
            both(|cost| cost.code.instructions.to_string()),
            before.as_ref().map_or("new".into(), ratio),
            both(|cost| cost.code.shared.to_string()),
            both(|cost| cost.patched.to_string()),
            both(|cost| cost.code.scratch.to_string()),
            both(|cost| cost.code.routines.to_string()),
            both(|cost| if cost.is_strict { "yes" } else { "no" }.into()),
        ];
        println!("| {} |", cells.join(" | "));
    }
}

fn time() -> Result<(), String> {
    let gpu = Gpu::open()?;
    let data = translated::data(&gpu)?;
    println!("| Kernel, µs | Original | First release | Now |\n|---|---|---|---|");
    for row in ROWS {
        let times = [Route::Original, Route::Released, Route::Current].map(|route| row.time(route, &gpu, data));
        let times =
            times.into_iter().collect::<Result<Vec<_>, _>>().map_err(|error| format!("{}: {error}", row.name))?;
        if times[0].is_some() {
            let cells = times.iter().map(|time| time.map_or("dropped".into(), |time| time.as_micros().to_string()));
            println!("| {} | {} |", row.name, cells.collect::<Vec<_>>().join(" | "));
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let outcome = match env::args().nth(1).as_deref() {
        None => {
            count();
            Ok(())
        }
        Some("--time") => time(),
        Some(other) => Err(format!("there is no option `{other}`")),
    };
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
