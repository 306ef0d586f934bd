//! One table of one byte range, as a scheduler asks for it.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, RecordBatch};
use arrow_ipc::reader::StreamReader;
use serde_json::Value;

use crate::Place;

const RULES: &str = "[[table]]\nname = 't'\npath = '/r/a'
    columns = [{ path = './v', type = 'integer' }, { name = 'bs', expr = 'count(b[. != \"\"])' }]
    [[table]]\nname = 'b'\nparent = 't'\npath = './b'";

struct Job {
    place: Place,
    options: Vec<&'static str>,
}

impl Job {
    fn new(rules: &str, input: impl AsRef<[u8]>, options: &[&'static str]) -> Self {
        let place = Place::folder("arrow");
        place.write("rules.toml", rules);
        place.write("input", input);
        let options = options.to_vec();
        Self { place, options }
    }

    fn call(&self, table: &str, more: &[&str]) -> Result<Vec<u8>, String> {
        let mut command = self
            .place
            .xsm(&["shred", "rules.toml", "input", "--table", table]);
        let done = command.args(&self.options).args(more).output().unwrap();
        let message = String::from_utf8(done.stderr).unwrap();
        done.status.success().then_some(done.stdout).ok_or(message)
    }

    fn describe(&self, table: &str) -> Value {
        serde_json::from_slice(&self.call(table, &["--describe"]).unwrap()).unwrap()
    }

    /// The rows of every range of this size, or with none those of the whole file.
    fn rows(&self, table: &str, size: Option<usize>) -> Result<Vec<String>, String> {
        let about = self.describe(table);
        let (columns, length) = (
            about["columns"].to_string(),
            about["size"].as_u64().unwrap(),
        );
        let mut rows = Vec::new();
        for start in (0..length as usize).step_by(size.unwrap_or(usize::MAX)) {
            let range = size.map(|size| format!("--range={start}-{}", start + size));
            let mut more = vec!["--columns", &columns, "--file-number", "1"];
            more.extend(range.as_deref());
            let stream = self.call(table, &more)?;
            for batch in StreamReader::try_new(&stream[..], None)
                .unwrap()
                .map(Result::unwrap)
            {
                rows.extend((0..batch.num_rows()).map(|row| line(&batch, row)));
            }
        }
        Ok(rows)
    }
}

fn line(batch: &RecordBatch, row: usize) -> String {
    let cells = batch
        .columns()
        .iter()
        .map(|cells| match cells.as_string_opt::<i32>() {
            _ if cells.is_null(row) => "NULL".to_owned(),
            Some(texts) => texts.value(row).to_owned(),
            None => cells.as_primitive::<Int64Type>().value(row).to_string(),
        });
    Vec::from_iter(cells).join("|")
}

#[test]
fn ranges_give_each_record_once_with_its_offset_as_key() {
    let traps = [
        "<!-- <x/><a><v>0</v></a> -->",
        "<c><![CDATA[<x/><a><v>0</v></a>]]></c>",
        "<c n='>&lt;a>'/>",
        "<c><a><v>0</v></a>\r\n<a/></c>",
        "<?pi <x/><a/> ?>",
    ];
    let mut input = b"<?xml version='1.0' encoding='ISO-8859-1'?>\r\n\
        <!DOCTYPE r [<!ENTITY e 'ee'>]><r xmlns:p='urn:p'><head/>"
        .to_vec();
    let (mut parents, mut children) = (Vec::new(), Vec::new());
    for (number, trap) in traps.iter().cycle().take(10).enumerate() {
        input.extend(b"\r\n");
        let key = (1 << 42) + input.len();
        input.extend(format!("<a><v>{number}</v>{trap}").bytes());
        parents.push(format!("{key}|{number}|1"));
        children.push(format!("{}|{key}|éee", (1 << 42) + input.len()));
        input.extend(b"<b>\xe9&e;<p:i/></b></a><!-- <a/><a/> -->".iter());
    }
    input.extend(b"</r>");
    let job = Job::new(
        &format!("{RULES}\ncolumns = [{{ path = '.' }}]"),
        input,
        &[],
    );
    assert_eq!(job.describe("t")["splittable"], true);
    for size in [None, Some(13), Some(200), Some(5000)] {
        assert_eq!(job.rows("t", size).unwrap(), parents);
    }
    assert_eq!(job.rows("b", Some(77)).unwrap(), children);
}

#[test]
fn offsets_hold_from_window_to_window() {
    let record = format!("\r\n<a><v>1</v><b>{}</b></a>", "é\r\n".repeat(200));
    let job = Job::new(RULES, format!("<r>{}</r>", record.repeat(1000)), &[]);
    let keys = (0..1000).map(|number| (1 << 42) + 5 + number * record.len());
    let expected = Vec::from_iter(keys.map(|key| format!("{key}|1|1")));
    assert!(job.rows("t", None).unwrap() == expected);
    assert!(job.rows("t", Some(300_000)).unwrap() == expected);
}

#[test]
fn a_wrong_guess_or_a_cut_file_fails_the_job() {
    let many = "<a><v>1</v></a>".repeat(10_000);
    for (opener, closer) in [
        ("<!--", "-->"),
        ("<a><![CDATA[", "]]></a>"),
        ("<a>", "</a>"),
    ] {
        let job = Job::new(RULES, format!("<r><a/>{opener}{many}{closer}<a/></r>"), &[]);
        assert!(job.rows("t", Some(50_000)).unwrap_err().contains("unsplit"));
        assert!(job.rows("t", None).is_ok());
    }
    let job = Job::new(RULES, format!("<r>{many}"), &[]);
    let columns = job.call("t", &["--describe", "--sample", "100"]).unwrap();
    let columns = serde_json::from_slice::<Value>(&columns).unwrap()["columns"].to_string();
    let last = job.call("t", &["--columns", &columns, "--range", "100000-200000"]);
    assert!(last.unwrap_err().contains("input:1:150004"));
}

#[test]
fn rejects_have_their_lines_in_the_file() {
    let records =
        (0..40).map(|number| format!("\r\n<a><v>{}</v></a>", if number == 30 { "x" } else { "1" }));
    let job = Job::new(
        RULES,
        format!("<r>{}</r>", String::from_iter(records)),
        &["--rejects"],
    );
    let rejects = job.rows("rejects", Some(200)).unwrap();
    assert!(
        rejects[0].starts_with("input|32|<a><v>x</v></a>|"),
        "{rejects:?}"
    );
    assert_eq!(rejects, job.rows("rejects", None).unwrap());
    assert_eq!(job.rows("t", Some(200)).unwrap().len(), 39);
}

#[test]
fn a_column_that_the_sample_missed_fails_the_job() {
    let job = Job::new(RULES, "<r><a/><a late='1'/></r>", &[]);
    let about = job.call("t", &["--describe", "--sample", "8"]).unwrap();
    let columns = serde_json::from_slice::<Value>(&about).unwrap()["columns"].to_string();
    assert!(
        job.call("t", &["--columns", &columns])
            .unwrap_err()
            .contains("\"late\"")
    );
}

#[test]
fn what_needs_more_than_a_record_is_not_split() {
    let input = "<r n='1'><a/><a/></r>";
    let with = |expr| RULES.replace("count(b[. != \"\"])", expr);
    let wide = Vec::from_iter(
        format!("\u{feff}{input}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    let outside = [
        "position()",
        "last()",
        "../@n",
        "count(/r/a)",
        "root()/r/@n",
        "path()",
    ];
    let jobs = outside
        .map(|expr| Job::new(&with(expr), input, &[]))
        .into_iter()
        .chain([
            Job::new(RULES, input, &["--lenient"]),
            Job::new(RULES, wide, &[]),
            Job::new(
                &format!("{RULES}\n[[table]]\nname = 'root'\npath = '/r'"),
                input,
                &[],
            ),
        ]);
    for job in jobs {
        assert_eq!(
            job.describe("t")["splittable"],
            false,
            "{}",
            job.place.read("rules.toml")
        );
        assert!(
            job.rows("t", Some(10))
                .unwrap_err()
                .contains("cannot be split")
        );
        assert_eq!(job.rows("t", None).unwrap().len(), 2);
    }
}

#[test]
fn columns_may_come_from_a_file() {
    let job = Job::new(RULES, "<r><a n='1'/></r>", &[]);
    let columns = job.describe("t")["columns"].to_string();
    job.place.write("columns.json", &columns);
    assert_eq!(
        job.call("t", &["--columns", "@columns.json"]).unwrap(),
        job.call("t", &["--columns", &columns]).unwrap()
    );
}

#[test]
fn text_without_a_column_is_warned_of_by_the_sample_and_by_its_range() {
    let rules = "[[table]]\nname = 't'\npath = '/r/a'";
    let job = Job::new(rules, "<r><a/><a><c><d>lost</d></c></a></r>", &[]);
    let about = job.describe("t");
    assert!(about["warnings"].to_string().contains("/r/a/c/d/text()"));
    let columns = about["columns"].to_string();
    let warnings = |range| {
        let mut command = job.place.xsm(&["shred", "rules.toml", "input"]);
        command.args(["--table", "t", "--columns", &columns, "--range", range]);
        String::from_utf8(command.output().unwrap().stderr).unwrap()
    };
    assert!(warnings("5-20").contains("/r/a/c/d/text()"));
    assert_eq!(warnings("33-36"), "");
    let strict = job.call("t", &["--columns", &columns, "--range", "5-20", "--strict"]);
    assert!(strict.unwrap_err().contains("input:1:17"));
}

#[test]
fn tables_under_different_parents_are_not_split() {
    let input = "<r><h><x/></h><cs><c><d/></c></cs></r>";
    for (other, is_split) in [("/r/h/x", false), ("/r/cs/e", true), ("/r/cs/c/d", true)] {
        let rules = format!(
            "table = [{{ name = 't', path = '/r/cs/c' }}, {{ name = 'u', path = '{other}' }}]"
        );
        let about = Job::new(&rules, input, &[]).describe("t");
        assert_eq!(about["splittable"], is_split, "{about}");
    }
}
