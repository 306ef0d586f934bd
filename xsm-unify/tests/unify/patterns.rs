//! Patterns, and the tables that they use.

use fastrand::Rng;
use xsm_unify::Dialect::{self, Generic, MySql, Oracle, PostgreSql, SqlServer, Teradata};
use xsm_unify::Pattern;

const DIALECTS: [Dialect; 6] = [Generic, MySql, Oracle, PostgreSql, SqlServer, Teradata];

fn pattern(statement: &str, dialect: Dialect) -> String {
    Pattern::new(statement, dialect).to_string()
}

/// Runs each line, `dialects | statement => expected`. The dialects are initials, or `*`.
fn check(cases: &str, actual: impl Fn(&str, Dialect) -> String) {
    let mut failures = Vec::new();
    for case in cases.lines().filter(|line| !line.is_empty()) {
        let (dialects, case) = case.split_once(" | ").unwrap();
        let (statement, expected) = case.rsplit_once(" =>").unwrap();
        for dialect in DIALECTS
            .into_iter()
            .filter(|it| dialects == "*" || dialects.contains(&format!("{it:?}")[..1]))
        {
            let actual = actual(&statement.replace('⏎', "\n").replace('␍', "\r"), dialect);
            if actual != expected.trim() {
                failures.push(format!("{dialect:?} | {statement} => {actual}"));
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn constants_become_marks() {
    check(include_str!("patterns.txt"), pattern);
}

#[test]
fn tables_are_found() {
    check(include_str!("tables.txt"), |statement, dialect| {
        Pattern::new(statement, dialect).tables().join(" ")
    });
}

#[test]
fn tables_are_the_same_where_the_parser_fails() {
    check(include_str!("tables.txt"), |statement, dialect| {
        Pattern::new(&format!("{statement} ; = ="), dialect)
            .tables()
            .join(" ")
    });
}

/// `#` is a constant, `##` a list and `###` rows. `c`, `t` and `op` are a column, a table and an operator.
const SHAPES: [&str; 5] = [
    "select c , c from t where c op # and c in ( ## ) order by c",
    "insert into t ( c , c ) values ###",
    "update t set c = c op # , c = # where c between # and #",
    "delete from t where c not in ( ## ) or c op ( select max ( c ) from t where c like # )",
    "select case when c op # then # else # end from t join t on c op c where coalesce ( c , # ) op #",
];
const NAMES: [(&str, &[&str]); 3] = [
    ("c", &["a", "b1", "b2", "n", "x0", "total_2024"]),
    ("t", &["t1", "t2", "dw.orders", "dw.orders_2"]),
    ("op", &["=", "<", ">", "<=", ">=", "<>", "+", "-", "*", "/"]),
];

fn constant(random: &mut Rng) -> String {
    let number = random.u32(..);
    match random.u8(..11) {
        0 => format!("-{number}"),
        1 => format!("+{number}.5"),
        2 => format!(".{number}"),
        3 => format!("{number}E-3"),
        4 => format!("0x{number:X}"),
        5 => format!("X'{number:08x}'"),
        6 => "DATE '2024-02-29'".to_owned(),
        7 => format!("'it''s -- /* {number}, \"é\" )'"),
        8 => "''".to_owned(),
        9 => "?".to_owned(),
        _ => number.to_string(),
    }
}

fn spell(words: &[&str], random: &mut Rng) -> String {
    let list = |random: &mut Rng, item: fn(&mut Rng) -> String| {
        Vec::from_iter((0..random.u8(1..6)).map(|_| item(random))).join(",")
    };
    let mut text = String::new();
    for (at, &word) in words.iter().enumerate() {
        let is_tight =
            |word: &str| matches!(word, "(" | ")" | "," | "=" | "<" | ">" | "<=" | ">=" | "<>");
        let gaps = [
            " ",
            "\n\t",
            "\r\n  ",
            " /* it's 5 */ ",
            " -- don't (\n",
            " -- x\r",
            "",
            "",
        ];
        let may_touch = at == 0 || is_tight(word) || is_tight(words[at - 1]);
        text += gaps[random.usize(..if may_touch { 8 } else { 6 })];
        text += &match word {
            "#" => constant(random),
            "##" => list(random, constant),
            "###" => list(random, |random| {
                format!("({}, {})", constant(random), constant(random))
            }),
            _ => word
                .chars()
                .map(|c| {
                    if random.bool() {
                        c.to_ascii_uppercase()
                    } else {
                        c
                    }
                })
                .collect(),
        };
    }
    text + ["", ";", " ;\n", " -- end"][random.usize(..4)]
}

#[test]
fn only_columns_tables_and_operators_change_a_pattern() {
    let random = &mut Rng::with_seed(8);
    for _ in 0..3000 {
        let (shape, dialect) = (
            random.choice(SHAPES).unwrap(),
            random.choice(DIALECTS).unwrap(),
        );
        let choices = Vec::from_iter(shape.split(' ').map(|word| {
            NAMES
                .iter()
                .find(|(kind, _)| *kind == word)
                .map_or_else(|| vec![word], |(_, names)| names.to_vec())
        }));
        let mut words = Vec::from_iter(choices.iter().map(|names| *random.choice(names).unwrap()));
        // PostgreSQL has operators that start or end with `?`.
        let spell = |words: &[&str], random: &mut Rng| {
            spell(words, random).replace('?', if dialect == PostgreSql { "$1" } else { "?" })
        };
        let (first, second) = (spell(&words, random), spell(&words, random));
        assert_eq!(
            pattern(&first, dialect),
            pattern(&second, dialect),
            "{dialect:?}\n{first}\n{second}"
        );

        let changes = choices
            .iter()
            .enumerate()
            .flat_map(|(at, names)| names.iter().map(move |&name| (at, name)));
        let (at, name) = random
            .choice(Vec::from_iter(
                changes.filter(|&(at, name)| words[at] != name),
            ))
            .unwrap();
        words[at] = name;
        let third = spell(&words, random);
        assert_ne!(
            pattern(&first, dialect),
            pattern(&third, dialect),
            "{dialect:?}\n{first}\n{third}"
        );
    }
}

#[test]
fn any_text_has_a_pattern() {
    let parts = Vec::from_iter(
        "( ( ) ) , , ' \" ` [ ] { } d -- /* /*! */ \n \r . ; : @ $ $$ \\ - 1 0x é \u{301} q' n' u&' e' in values row date with as from \
         time zone select exec sp_executesql = ? #"
            .split(' '),
    );
    let mut random = Rng::with_seed(8);
    for _ in 0..20_000 {
        let text = String::from_iter((0..random.u8(..24)).flat_map(|_| {
            [
                *random.choice(&parts).unwrap(),
                if random.bool() { " " } else { "" },
            ]
        }));
        let pattern = Pattern::new(
            &format!("select a from t where {text}"),
            random.choice(DIALECTS).unwrap(),
        );
        if text.contains("exec ") && text.contains("sp_executesql") {
            continue;
        }
        assert!(pattern.to_string().starts_with("select a from t"), "{text}");
        assert!(pattern.tables().contains(&"t".to_owned()), "{text}");
    }
}

#[test]
fn huge_and_deep_statements_are_read() {
    let rows = format!(
        "INSERT INTO t VALUES {}(0, '')",
        "(-1, 'a, b'),\n".repeat(20_000)
    );
    assert_eq!(pattern(&rows, MySql), "insert into t values (%)");
    for opening in [
        "(",
        "(select ",
        "case when ",
        "f(",
        "not ",
        "1 + ",
        "cast(",
        "array[",
        "position(",
        "- ",
    ] {
        for count in [15, 60, 900, 20_000] {
            let deep = format!("SELECT a FROM t WHERE {}", opening.repeat(count));
            assert_eq!(Pattern::new(&deep, Generic).tables(), ["t"]);
        }
    }
}
