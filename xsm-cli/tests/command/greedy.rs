//! Generated queries that want far more memory than they may have either finish or stop, and the
//! process stays small.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::{Folder, XSM};

/// Of a process's 80 MB, this leaves 30 for its code. The pages of the command under test are not
/// counted, since unoptimized code alone takes over 40 MB.
const MOST_DATA_BYTES: u64 = 50_000_000;
/// Guards for the machine, in case the limit does nothing. Threads reserve much that they never touch.
const ADDRESS_SPACE_KIB: u64 = 2 << 20;
const LONGEST_RUN: Duration = Duration::from_secs(60);

const SEQUENCE_KINDS: usize = 10;
const TEXT_KINDS: usize = 5;

/// Is 2, but only once the input has been read.
const TWO: &str = "count(descendant::a)";

/// Writes expressions whose values take 100 MB or more. Most have wide items, which are quick to make.
struct Generator {
    /// The state of SplitMix64, so that a seed means the same query everywhere.
    seed: u64,
    /// The functions so far, unless there can be no prolog.
    prolog: Option<String>,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.seed = self.seed.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.seed ^ (self.seed >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    /// `$x` after it has been `start`, and then `step` so many times.
    fn accumulated(&mut self, start: &str, step: &str, times: usize) -> String {
        let Some(prolog) = &mut self.prolog else {
            let steps = format!("let $x := {step} ").repeat(times);
            return format!("(let $x := {start} {steps}return $x)");
        };
        let name = format!("local:f{}", prolog.len());
        *prolog += &format!(
            "declare function {name}($x, $n) {{ if ($n = 0) then $x else {name}({step}, $n - 1) }};\n"
        );
        format!("{name}({start}, {times})")
    }

    /// A string of `2^power` bytes, with a blank after each digit.
    fn doubled_text(&mut self, power: usize) -> String {
        self.accumulated(&format!("({TWO} || ' ')"), "$x || $x", power - 1)
    }

    /// `body`, in which `$pad` has 8 KiB, and `$many` times that is too much.
    fn padded(&mut self, body: &str) -> String {
        let (pad, half) = (self.doubled_text(13), 8_000 + self.below(8_000));
        format!("(let $pad := {pad} let $many := {half} * {TWO} return {body})")
    }

    fn sequence(&mut self, kind: usize) -> String {
        let times = 23 + self.below(3);
        match kind {
            0 => format!("string-to-codepoints({})", self.doubled_text(22)),
            1 => format!("tokenize({})", self.doubled_text(23)),
            2 => {
                let words = self.accumulated("($pad || ',')", "$x || $x", 11);
                self.padded(&format!("(1 to 8) ! tokenize(. || {words}, ',') ! upper-case(.)"))
            }
            3 => self.accumulated(TWO, "($x, $x)", times),
            4 => self.accumulated(&format!("[{TWO}]"), "array:join(($x, $x))", times) + "?*",
            5 => {
                let step = "map:merge(($x, map:keys($x) ! map { . + map:size($x): . || $x(.) }))";
                let map = self.accumulated("map { 0: $pad }", step, 14);
                self.padded(&format!("{map}?*"))
            }
            6 => {
                let tree = self.accumulated("<n>{ $pad }</n>", "<n>{ $x, $x }</n>", 14);
                self.padded(&format!("{tree}//n"))
            }
            7 => self.padded("distinct-values(for $i in 1 to $many idiv 100, $j in 1 to 100 return concat($i, $pad, $j))"),
            8 => self.padded("for $i in 1 to $many let $t := $i || $pad order by $i mod 7, $t descending return $t"),
            _ => self.padded("for $i in 1 to $many group by $key := $i || $pad return $key || count($i)"),
        }
    }

    fn text(&mut self, kind: usize) -> String {
        match kind {
            0 => {
                let power = 27 + self.below(2);
                self.doubled_text(power)
            }
            1 => self.padded("string-join((1 to $many) ! (. || $pad))"),
            2 => self.padded("string-join((1 to $many) ! string(), $pad)"),
            3 => self.padded("replace($pad || $pad, '[2 ]', $pad)"),
            _ => self.padded("serialize(<n>{ (1 to $many) ! <m>{ $pad }</m> }</n>)"),
        }
    }

    /// A number that needs all of a value of this kind, within as many other greedy operations.
    fn number(&mut self, kind: usize, nesting: usize) -> String {
        let (mut value, mut is_text) = match kind.checked_sub(SEQUENCE_KINDS) {
            None => (self.sequence(kind), false),
            Some(kind) => (self.text(kind), true),
        };
        for _ in 0..nesting {
            (value, is_text) = match (is_text, self.below(3)) {
                (true, 0) => (format!("replace({value}, '^.', '$0$0')"), true),
                (true, 1) => (format!("tokenize({value}, ',')"), false),
                (true, _) => (format!("<n>{{ {value} }}</n>/text()"), false),
                (false, 0) => (format!("string-join(reverse({value}), ',')"), true),
                (false, 1) => (format!("array {{ {value} }}?*"), false),
                (false, _) => (format!("sort({value})"), false),
            };
        }
        match is_text {
            true => format!("string-length(upper-case({value}))"),
            false => format!("count(remove(reverse({value}), 1))"),
        }
    }
}

/// The most that a process has had in memory, and how much of its code it has now, while it lives.
fn peak_and_code(process: u32) -> Option<(u64, u64)> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let bytes = |field| {
        let kib = status.split_once(field)?.1.split_whitespace().next()?;
        Some(kib.parse::<u64>().ok()? << 10)
    };
    bytes("VmHWM:").zip(bytes("RssFile:"))
}

/// Whether the command stopped at the limit, or else what is wrong with its run.
fn stops(folder: &Folder, arguments: &[&str]) -> Result<bool, String> {
    let mut process = Command::new("sh")
        .arg("-c")
        .arg(format!("ulimit -v {ADDRESS_SPACE_KIB} && exec \"$@\""))
        .args(["sh", XSM])
        .args(arguments)
        .args(["letters.xml", "--max-memory", "32MiB"])
        .current_dir(folder.path(""))
        .stdout(Stdio::null())
        .stderr(File::create(folder.path("errors")).unwrap())
        .spawn()
        .unwrap();
    let (start, mut peak, mut code) = (Instant::now(), 0, 0);
    let status = loop {
        let now = peak_and_code(process.id()).unwrap_or_default();
        (peak, code) = (peak.max(now.0), code.max(now.1));
        let data = peak.saturating_sub(code);
        if data >= MOST_DATA_BYTES || start.elapsed() > LONGEST_RUN {
            process.kill().unwrap();
            process.wait().unwrap();
            return Err(format!("it had {data} bytes after {:.1?}", start.elapsed()));
        }
        match process.try_wait().unwrap() {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    };
    let errors = folder.read("errors");
    match status.code() {
        _ if peak == 0 => Err("its memory could not be read".to_owned()),
        Some(0) => Ok(false),
        Some(1) if errors.contains("--max-memory") => Ok(true),
        _ => Err(format!("{status}: {errors}")),
    }
}

/// Tries each kind of value twice. `run` takes a prolog and an expression.
fn assert_all_stay_small(
    first_seed: u64,
    has_prolog: bool,
    run: impl Fn(&Folder, &str, &str) -> Result<bool, String>,
) {
    let (mut faults, mut stopped) = (Vec::new(), 0);
    let kinds = 0..SEQUENCE_KINDS + TEXT_KINDS;
    for (kind, seed) in kinds.clone().chain(kinds).zip(first_seed..) {
        let mut generator = Generator {
            seed,
            prolog: has_prolog.then(String::new),
        };
        let nesting = generator.below(3);
        let expression = generator.number(kind, nesting);
        let prolog = generator.prolog.unwrap_or_default();
        match run(&Folder::new(), &prolog, &expression) {
            Ok(has_stopped) => stopped += usize::from(has_stopped),
            Err(fault) => faults.push(format!("seed {seed}: {fault}\n{prolog}{expression}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(stopped >= 2 * SEQUENCE_KINDS, "only {stopped} were greedy");
}

#[test]
fn a_greedy_query_finishes_or_stops_in_little_memory() {
    assert_all_stay_small(0, true, |folder, prolog, expression| {
        stops(folder, &["run", "-e", &format!("{prolog}{expression}")])
    });
}

#[test]
fn so_does_a_greedy_column() {
    assert_all_stay_small(100, false, |folder, _, expression| {
        let column = format!("{{ name = 'n', expr = \"{expression}\" }}");
        let rules = format!("[[table]]\nname = 't'\npath = '/r'\ncolumns = [{column}]");
        folder.write("rules.toml", rules);
        stops(folder, &["shred", "-o", "out.sqlite", "rules.toml"])
    });
}
