//! What the shipped DLL's hooks add to a list call. `scripts/benches/hooks` runs this under Wine.
//!
//! The fake device's methods return at once, so the difference from the unhooked run is the hook alone. Each figure
//! is the best of many short runs, which leaves out the time that other programs take.

#[cfg(windows)]
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/lists/client.rs"]
mod client;

#[cfg(not(windows))]
fn main() {
    eprintln!("this benchmark is for Windows; run scripts/benches/hooks");
}

#[cfg(windows)]
fn main() {
    use std::time::Instant;

    use client::*;
    use fake_d3d12::List;
    use windows::Win32::Graphics::Direct3D12::*;

    const CALLS: usize = 20_000;
    /// As many other lists as a large game has.
    const BYSTANDERS: usize = 1000;

    let (shim, fake) = (Shim::load(), fake_d3d12::Fake::default());
    fake.silence();
    let pipelines: Vec<ID3D12PipelineState> = (0..16).map(|_| fake.object("pipeline")).collect();
    let textures: Vec<_> = (0..256).map(|_| fake.texture("texture", 1, 1, D3D12_RESOURCE_FLAG_NONE)).collect();
    let mut descriptors = [[0_u64; 4]; 2];
    let handle = |descriptor: &mut u64| D3D12_CPU_DESCRIPTOR_HANDLE { ptr: &raw mut *descriptor as usize };
    let [targets, copies] = descriptors.each_mut().map(|heap| heap.each_mut().map(handle));
    let (words, vertices) = ([7_u32; 8], [D3D12_VERTEX_BUFFER_VIEW::default(); 2]);
    let (indices, table) = (D3D12_INDEX_BUFFER_VIEW::default(), D3D12_GPU_DESCRIPTOR_HANDLE { ptr: 64 });

    // Each with its share of a frame's calls, in percent.
    type Case<'a> = (&'a str, usize, &'a dyn Fn(&List, usize));
    let cases: [Case; 10] = [
        ("draw", 20, &|list, _| d3d!(list.DrawIndexedInstanced(3, 1, 0, 0, 0))),
        ("root table", 20, &|list, n| d3d!(list.SetGraphicsRootDescriptorTable(n as u32 % 4, table))),
        ("root view", 20, &|list, n| d3d!(list.SetGraphicsRootConstantBufferView(4, n as u64))),
        ("8 root constants", 10, &|list, _| d3d!(list.SetGraphicsRoot32BitConstants(5, 8, words.as_ptr().cast(), 0))),
        ("2 vertex buffers", 10, &|list, _| d3d!(list.IASetVertexBuffers(0, Some(&vertices)))),
        ("index buffer", 10, &|list, _| d3d!(list.IASetIndexBuffer(Some(&indices)))),
        ("another pipeline", 6, &|list, n| d3d!(list.SetPipelineState(&pipelines[n % 16]))),
        ("barrier", 3, &|list, n| list.transition(&textures[n % 256], 0, 8, D3D12_RESOURCE_BARRIER_FLAG_NONE)),
        ("3 targets and depth", 1, &|list, _| {
            d3d!(list.OMSetRenderTargets(3, Some(targets.as_ptr()), false, Some(&targets[3])));
        }),
        // The device's share of the row above. No hook is on these calls.
        ("their 2 descriptor copies", 0, &|_, _| {
            let (colors, depth) = (D3D12_DESCRIPTOR_HEAP_TYPE_RTV, D3D12_DESCRIPTOR_HEAP_TYPE_DSV);
            d3d!(fake.device.CopyDescriptors(1, &copies[0], Some(&3), 3, targets.as_ptr(), None, colors));
            d3d!(fake.device.CopyDescriptorsSimple(1, copies[3], targets[3], depth));
        }),
    ];
    let measure = |split: bool| {
        let _bystanders: Vec<_> = (0..BYSTANDERS).map(|_| List::new(&fake, DIRECT)).collect();
        let list = List::new(&fake, DIRECT);
        assert!(!split || shim.split(&*list, &idle));
        let mut best = [f64::MAX; 10];
        for _ in 0..100 {
            for (best, (_, _, call)) in best.iter_mut().zip(&cases) {
                let start = Instant::now();
                (0..CALLS).for_each(|n| call(&list, n));
                *best = best.min(start.elapsed().as_secs_f64() * 1e9 / CALLS as f64);
            }
        }
        best
    };
    let unhooked = measure(false);
    shim.install(&fake.device);
    let (whole, split) = (measure(false), measure(true));

    println!("| Call | Share | Unhooked, ns | Added, ns | Added after a split, ns |\n|---|--:|--:|--:|--:|");
    let mut mix = [0.0; 3];
    for (index, (name, share, _)) in cases.iter().enumerate() {
        let row = [unhooked[index], whole[index] - unhooked[index], split[index] - unhooked[index]];
        mix.iter_mut().zip(row).for_each(|(sum, time)| *sum += time * *share as f64 / 100.0);
        println!("| {name} | {share}% | {:.1} | {:.1} | {:.1} |", row[0], row[1], row[2]);
    }
    println!("| the mix | | {:.1} | {:.1} | {:.1} |", mix[0], mix[1], mix[2]);
}
