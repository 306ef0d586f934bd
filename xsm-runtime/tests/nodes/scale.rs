//! Large inputs: flat memory, no recursion, and sizes at which quadratic time would not finish.

use std::fmt::Write;
use std::io;

use xsm_runtime::functions::{constructors, nodes as node_functions};
use xsm_runtime::ports::{Content, Placement, TreeBuilder, Writer};
use xsm_runtime::scan::{Kind, Limit, Options, Scanner, Tape};
use xsm_runtime::value::{Axis, Gather, Hold, Projection, QName, Search, Sequence, Sink};

use crate::support::*;

const MANY: usize = 30_000;

fn scan(xml: &str, mut each: impl FnMut(&Tape) -> xsm_runtime::Result<()>) {
    let options = Limit::ALL.iter().fold(Options::new(), |options, &limit| {
        options.limit(limit, u64::MAX)
    });
    let mut scanner = Scanner::new(&options);
    scanner.feed(xml.as_bytes(), &mut each).unwrap();
    scanner.finish(each).unwrap();
}

fn root(xml: &str) -> Sequence {
    let mut hold = Hold::new(Projection::whole());
    scan(xml, |tape| {
        if tape.kind(0) == Kind::DocumentStart {
            hold.begin(tape, 0);
        }
        hold.pause(tape, tape.pause());
        Ok(())
    });
    along(&hold.finish(), Axis::Child)
}

fn numbered(part: impl Fn(usize) -> String) -> String {
    (0..MANY).map(part).collect()
}

#[test]
fn one_long_node_streams_under_each_method() {
    let text = "some words & more ".repeat(MANY);
    let documents = [
        format!("<r>{}</r>", text.replace('&', "&amp;")),
        format!("<r><![CDATA[{text}]]></r>"),
        format!(
            "<r>{}</r>",
            numbered(|number| format!("<name{number}>text</name{number}>"))
        ),
    ];
    let methods = [
        "method=lines",
        "method=xml indent=yes",
        "method=html",
        "method=text",
        "method=json",
        "method=adaptive",
    ];
    for (xml, method) in documents
        .iter()
        .flat_map(|xml| methods.map(|method| (xml, method)))
    {
        let (mut writer, mut search) = (Writer::new(&options(method)), Search::new("absent"));
        let mut largest = 0;
        scan(xml, |tape| {
            if tape.kind(0) == Kind::DocumentStart {
                writer.begin_copy(tape, 0)?;
                search.begin(tape, 0);
            }
            writer.pause(tape, tape.pause())?;
            search.pause(tape, tape.pause());
            let before = writer.totals().0;
            writer.write_ready(&mut io::sink())?;
            largest = largest.max(writer.totals().0 - before);
            assert!(
                writer.held_bytes() < 100 && search.held_bytes() < 100_000,
                "{method}"
            );
            Ok(())
        });
        assert!(largest * 4 < writer.totals().0, "{method}");
    }
}

#[test]
fn a_deep_tree_needs_no_stack() {
    let xml = format!("{}x{}", "<a>".repeat(MANY), "</a>".repeat(MANY));
    let root = root(&xml);
    let copy = constructors::document(&root).unwrap();
    for method in ["method=xml", "method=html"] {
        assert!(written(method, |out| out.items(&copy)) == xml);
    }
    assert!(written("method=xml indent=yes", |out| out.items(&copy)).len() < 500 * MANY);
    let all = along(&root, Axis::DescendantOrSelf);
    for (axis, count) in [
        (Axis::Descendant, MANY),
        (Axis::Ancestor, MANY + 1),
        (Axis::Following, 0),
        (Axis::Preceding, 0),
    ] {
        assert_eq!(along(&all, axis).len(), count);
    }
    assert_eq!(node_functions::outermost(&all).unwrap().len(), 1);
    assert_eq!(node_functions::innermost(&all).unwrap().len(), 1);
}

#[test]
fn nested_values_share_their_text() {
    let mut gather = Gather::new();
    scan(
        &format!("{}{}", "<a>word".repeat(MANY), "</a>".repeat(MANY)),
        |tape| {
            for at in 0..tape.pause() {
                match tape.kind(at) {
                    Kind::Open => gather.begin(tape, at),
                    Kind::Close => gather.end(tape, at),
                    _ => {}
                }
            }
            gather.pause(tape, tape.pause());
            Ok(())
        },
    );
    assert_eq!((gather.len(), gather.get(0).len()), (MANY, 4 * MANY));
    assert!(gather.held_bytes() < 100 * MANY);
}

#[test]
fn many_prefixes_in_scope_are_declared_once() {
    let mut xml = numbered(|number| format!("<a xmlns:p{number}=\"urn:{number}\">"));
    write!(xml, "x{}", "</a>".repeat(MANY)).unwrap();
    let copy = constructors::document(&root(&xml)).unwrap();
    let appended = written("method=xml", |out| {
        let mut fragment = Writer::fragment(Placement::TopLevel);
        fragment.items(&copy)?;
        out.append(&mut fragment)
    });
    assert!(appended == xml);
}

#[test]
fn many_attributes_of_one_prefix_are_kept_apart() {
    let xml = format!(
        "<r>{}</r>",
        numbered(|number| format!("<a xmlns:p='urn:{number}' p:n='1'/>"))
    );
    let attributes = along(&along(&root(&xml), Axis::Child), Axis::Attribute);
    let construct = |out: &mut dyn Content| {
        out.start_element(&QName::new("", "", "e"), &[])?;
        out.items(&attributes)?;
        out.end_element()
    };
    let mut builder = TreeBuilder::new();
    construct(&mut builder).unwrap();
    for element in [
        builder.finish().unwrap(),
        root(&written("method=xml", |out| construct(out))),
    ] {
        assert_eq!(along(&element, Axis::Attribute).len(), MANY);
    }
}

#[test]
fn a_warm_writer_and_buffer_do_not_allocate() {
    let tapes = tapes(
        "<r xmlns:p='urn:p'><p:a n='1'>one &amp; two</p:a></r>",
        usize::MAX,
    );
    let calls = calls(&tapes, |node| node == 2);
    let (mut writer, mut gather) = (Writer::new(&options("method=lines")), Gather::new());
    let mut fragment = Writer::fragment(Placement::Inside);
    let name = QName::new("urn:a-namespace-too-long-to-be-stored-inline", "q", "e");
    let mut row = || {
        for &call @ (kind, tape, at) in &calls {
            copy(&mut fragment, call)?;
            match kind {
                Call::Begin => gather.begin(tape, at),
                Call::Pause => gather.pause(tape, at),
                Call::End => gather.end(tape, at),
            }
        }
        fragment.start_element(&name, &[])?;
        fragment.end_element()?;
        writer.start_plain("<row>")?;
        writer.attribute_plain("n", gather.one()?)?;
        writer.string(gather.one()?)?;
        writer.append(&mut fragment)?;
        writer.end_plain("</row>")?;
        gather.reset();
        writer.write_ready(&mut io::sink())
    };
    row().unwrap();
    assert_eq!(
        allocation_counter::measure(|| row().unwrap()).count_total,
        0
    );
}

#[test]
fn ids_and_paths_are_looked_up_for_each_node() {
    let records = numbered(|number| format!("<a xml:id='i{number}' to='i0 i{number}'/><b/>"));
    let root = root(&format!(
        "<!DOCTYPE r [<!ATTLIST a to IDREFS #IMPLIED>]><r>{records}</r>"
    ));
    for number in 1..MANY {
        let id = Sequence::from(format!("i{number}"));
        let element = node_functions::id(&id, &root).unwrap();
        let path = node_functions::path(&element).unwrap();
        assert_eq!(
            path.as_str().unwrap(),
            format!("/Q{{}}r[1]/Q{{}}a[{}]", number + 1)
        );
        let referrers = along(&node_functions::idref(&id, &root).unwrap(), Axis::Parent);
        assert_eq!(nodes(&referrers), nodes(&element));
    }
    assert_eq!(
        node_functions::idref(&"i0".into(), &root).unwrap().len(),
        MANY
    );
}
