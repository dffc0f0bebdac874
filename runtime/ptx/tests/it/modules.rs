//! Identities, the kernel list, and outlines.

use d4r_ptx::{Identity, KernelList, ListError, Outline};

#[test]
fn an_identity_is_fnv_1a_without_trailing_nuls() {
    assert_eq!(Identity::of("").to_string(), "cbf29ce484222325");
    assert_eq!(Identity::of("foobar\0\0").to_string(), "85944171f73967e8");
}

#[test]
fn a_list_reads_back_and_refuses_a_bad_line() {
    let list = KernelList::parse("\u{FEFF}# all\r\nk 00000000000000AB # one\r\n\r\n k\t0000000000000001").unwrap();
    assert!(list.allows("k", Identity(0xAB)) && list.allows("k", Identity(1)) && list.names("k"));
    assert!(!list.allows("k", Identity(2)) && !list.allows("j", Identity(1)) && !list.names("j"));
    assert_eq!(KernelList::parse(&list.to_string()), Ok(list));
    for line in ["k", "k 1", "k +000000000000001", "k 0000000000000001 more"] {
        assert_eq!(KernelList::parse(&format!("#\n{line}")), Err(ListError { line: 2 }));
    }
}

#[test]
fn parameters_are_laid_out_by_size_and_alignment() {
    let text = ".version 8.0 .target sm_89, debug .address_size 64 .visible .entry k(.param .u8 a, /* ) */
        .param.u64.ptr.global.align 256 b, .param .f16 c, .param .align 16 .b8 d[0x14], .param .u32 e[2][3]) { ret; }
        .entry none { ret; }";
    let outline = Outline::parse(text).unwrap();
    let places: Vec<_> = outline.entries[0].parameters.iter().map(|place| (place.offset, place.size)).collect();
    assert_eq!(places, [(0, 1), (8, 8), (16, 2), (32, 20), (52, 24)]);
    assert_eq!(outline.entries.iter().map(|entry| entry.argument_bytes()).collect::<Vec<_>>(), [76, 0]);
}

#[test]
fn a_lone_kernel_has_only_shared_memory_beside_it() {
    let is_lone = |more: &str| {
        let text = format!("{more} .entry k() {{ .reg .b32 r; {{ .local .b8 l[4]; }} }} // .entry other() {{}}");
        Outline::parse(&text).unwrap().lone_kernel().is_some()
    };
    assert!(is_lone(".extern .shared .align 16 .b8 s[]; .file 1 \"a;{.cu\" .section .debug_str { L: .b8 0 }"));
    for more in [".entry j() {}", ".func f() {}", ".global .b8 g[2] = {1, 2};", ".const .b32 c;"] {
        assert!(!is_lone(more), "{more}");
    }
}

#[test]
fn broken_text_is_refused_with_its_line() {
    for text in ["}", "hello;", ".entry k() { ret;", ".entry k() { ret }", ".entry k(", ".entry k(.param .b8 a[]) {}"] {
        assert_eq!(Outline::parse(&format!("\n\n{text}")).unwrap_err().line, 3, "{text}");
    }
}
