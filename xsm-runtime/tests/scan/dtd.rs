//! Declarations, and what they do to a document.

use std::fs;

use xsm_runtime::scan::Options;
use xsm_runtime::scan::dtd::{AttributeType, Content, Dtd, Presence, Term};

use crate::{assert_refused, markup};

#[test]
fn content_models_and_attribute_lists_are_kept() {
    let text = "<!ENTITY % more '(b | c)*'> <![IGNORE[ <!ELEMENT a ANY> ]]>
        <![INCLUDE[ <!ELEMENT a (t?, %more;)> ]]> <!ELEMENT t (#PCDATA | b)*>
        <!ATTLIST a size (s | m) #FIXED ' m '>";
    let dtd = Dtd::parse(text, &Options::new()).unwrap();
    let Some(Content::Children(particles)) = dtd.content("a") else {
        panic!("{dtd:?}");
    };
    let found = particles
        .iter()
        .map(|it| (it.term.clone(), it.is_optional, it.repeats));
    let expected = [
        (Term::Name("t".into()), true, false),
        (Term::Name("b".into()), false, false),
        (Term::Name("c".into()), false, false),
        (Term::Choice(vec![1, 2]), true, true),
        (Term::Sequence(vec![0, 3]), false, false),
    ];
    assert!(found.eq(expected), "{particles:?}");
    assert_eq!(dtd.content("t"), Some(&Content::Mixed(vec!["b".into()])));
    let size = dtd.attributes("a").unwrap().get("size").unwrap();
    assert_eq!(
        size.kind,
        AttributeType::Enumeration(vec!["s".into(), "m".into()])
    );
    assert_eq!(size.presence, Presence::Fixed("m".into()));
}

#[test]
fn markup_needs_no_dtd() {
    let input = "<!DOCTYPE r [<!ENTITY e '<a k=\" x  y \">&f;</a>'><!ENTITY f 'é'>\
        <!ATTLIST a k NMTOKENS #IMPLIED xmlns CDATA 'u&f;'>]><r>&e;&f;</r>";
    assert_eq!(
        markup(input, &Options::new()),
        "<r><a k=\"x y\" xmlns=\"ué\">é</a>é</r>"
    );
}

#[test]
fn entities_must_be_whole_and_finite() {
    let cases = [
        ("<!ENTITY e '&f;'><!ENTITY f '&e;'>", "<a>&e;</a>", "loop"),
        ("<!ENTITY e '&e;'>", "<a b='&e;'/>", "loop"),
        ("<!ENTITY % e '&#37;e;'>%e;", "<a/>", "loop"),
        ("<!ENTITY e '<b>'>", "<a>&e;</b></a>", "must end in it"),
        ("<!ENTITY e '</a>'>", "<a>&e;", "did not start"),
        ("<!ENTITY e '&#60;'>", "<a b='&e;'/>", "may not contain <"),
    ];
    for (subset, root, message) in cases {
        assert_refused(
            format!("<!DOCTYPE a [{subset}]>{root}"),
            &Options::new(),
            &[message],
        );
    }
}

#[test]
fn files_are_read_only_when_asked() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("my dtd")).unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write("my dtd/a.dtd", b"<!ENTITY e SYSTEM 'e.xml'>");
    write("my dtd/e.xml", b"<?xml encoding='latin1'?><b>\xE9</b>");
    write("broken.dtd", b"\n<!ELEMENT a>");
    let document = |address: &str| format!("<!DOCTYPE a SYSTEM '{address}'><a>&e;</a>");

    let options = Options::new().base_directory(folder.path());
    assert_refused(document("my%20dtd/a.dtd"), &options, &["--load-dtd"]);
    let options = options.load_dtd(true);
    assert_eq!(
        markup(document("my%20dtd/a.dtd"), &options),
        "<a><b>é</b></a>"
    );
    assert_refused(document("broken.dtd"), &options, &["broken.dtd:2:12"]);
    assert_refused(
        document("absent.dtd"),
        &options,
        &["cannot read", "absent.dtd"],
    );
    assert_refused(document("my dtd"), &options, &["not a regular file"]);
}

#[test]
fn a_remote_address_stands_for_a_local_copy() {
    let folder = tempfile::tempdir().unwrap();
    // Our own listener, to see that nothing connects to it.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let input = format!("<!DOCTYPE a SYSTEM 'http://{address}/a.dtd'><a>&e;</a>");
    let options = Options::new().base_directory(folder.path()).load_dtd(true);
    assert_refused(&input, &options, &["never a network", "save a copy"]);
    fs::write(folder.path().join("a.dtd"), "<!ENTITY e 'x'>").unwrap();
    assert_eq!(markup(&input, &options), "<a>x</a>");
    assert!(listener.accept().is_err());
}

#[test]
fn a_tag_is_copied_as_written_but_for_what_the_dtd_changes() {
    let doctype = "<!DOCTYPE r [<!ENTITY e 'E'><!ATTLIST a d CDATA 'D' xml:lang CDATA 'en' t NMTOKEN #IMPLIED>]>";
    let supplied = r#"d="D" xml:lang="en""#;
    for (tag, expected) in [
        ("<a/>", format!("<a {supplied}/>")),
        ("<a  k='&#65;' />", format!("<a  k='&#65;' {supplied}/>")),
        (
            "<a k='&e;'\nt=' x '/>",
            format!("<a k=\"E\"\nt=\"x\" {supplied}/>"),
        ),
        ("<a d='1'/>", "<a d='1' xml:lang=\"en\"/>".to_owned()),
        ("<b/>", "<b/>".to_owned()),
    ] {
        // What one record got must not leak into the next.
        let input = format!("{doctype}<r><a/>{tag}{tag}<a/></r>");
        let expected = format!("<r><a {supplied}/>{expected}{expected}<a {supplied}/></r>");
        assert_eq!(markup(input, &Options::new()), expected);
    }
}
