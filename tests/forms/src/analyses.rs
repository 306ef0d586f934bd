//! Generated groupings, sorts, joins and aggregates over typed values.
//!
//! Every form of a query shares the runtime's operators, so a fault in one would go unseen. Each
//! analysis therefore has a *model*: the same question, asked with only loops and comparisons.

use crate::random::Random;

/// Stands for a row in a value's text.
const ROW: &str = "§";

const FUNCTIONS: &str = "
declare function local:mixed($row) {
  switch ($row/@k) case 'i' return xs:integer($row/@m) case 'd' return xs:decimal($row/@m)
  default return xs:double($row/@m) };
declare function local:twice($n as xs:decimal?) as xs:decimal? { $n + $n };
declare function local:digits($n as xs:integer?) as xs:integer {
  if (empty($n) or $n = 0) then 0 else 1 + local:digits($n idiv 10) };
declare function local:kind($value) {
  typeswitch ($value) case xs:integer return 'i' case xs:decimal return 'd' case xs:double return 'f'
  case empty-sequence() return '-' default return '?' };
";

/// `$gap` is -1 if an empty key is the least, and 1 if it is the greatest. NaN comes next to it.
const COMPARE: &str = "
declare function local:compare($x, $y, $gap) {
  let $u := if (empty($x)) then 2 else if ($x ne $x) then 1 else 0
  let $v := if (empty($y)) then 2 else if ($y ne $y) then 1 else 0
  return if ($u + $v > 0) then ($u - $v) * $gap else if ($x lt $y) then -1 else if ($x gt $y) then 1 else 0 };
";

const INTEGERS: &[&str] = &[
    "xs:integer(§/@i)",
    "xs:integer(§/@i)",
    "(xs:integer(§/@i) mod 3)",
    "(-xs:integer(§/@i) idiv 2)",
    "count(§/b)",
    "(string-length(§/@s) * 7 - 9)",
    "year-from-date(xs:date(§/@t))",
    "local:digits(§/@i)",
    "map { 'x': 1, 'é': -2 }(string(§/@s))",
];
const DECIMALS: &[&str] = &[
    "xs:decimal(§/@d)",
    "xs:decimal(§/@d)",
    "(xs:decimal(§/@d) * count(§/b))",
    "(xs:integer(§/@i) div 4)",
    "round(xs:decimal(§/@d), 1)",
    "sum(§/b/xs:decimal(@d))",
    "local:twice(§/@d)",
];
const DOUBLES: &[&str] = &[
    "xs:double(§/@f)",
    "number(§/@f)",
    "(§/@d * 1.5 - §/@i)",
    "(§/@i div §/@f)",
    "avg(§/b/@d)",
];
const MIXED: &[&str] = &[
    "local:mixed(§)",
    "local:mixed(§)",
    "(local:mixed(§) + 1)",
    "(if (§/b) then count(§/b) else xs:decimal(§/@d))",
    "map { 'n': local:mixed(§), 's': string(§/@s) }?n",
];
const NUMBERS: &[&[&str]] = &[INTEGERS, DECIMALS, DOUBLES, MIXED];
const TEXTS: &[&str] = &[
    "string(§/@s)",
    "string(§/@s)",
    "§/@s",
    "§/@i",
    "§/b[1]/@d",
    "substring(§/@s, 1, 1)",
    "concat(§/@k, §/@i)",
    "format-date(§/@t, '[Y]-[M01]')",
];
const DATES: &[&str] = &[
    "xs:date(§/@t)",
    "(xs:date(§/@t) + xs:yearMonthDuration('P1M'))",
];
const OTHERS: &[&str] = &[
    "xs:dateTime(§/@w)",
    "(xs:date(§/@t) - xs:date('2024-02-28'))",
    "exists(§/b)",
    "(xs:decimal(§/@d) gt 1)",
];

/// One question, asked twice.
pub struct Analysis {
    /// As a user writes it.
    pub query: String,
    /// Without `group by`, `order by` or `distinct-values`. Unless it is simplified, it has no join.
    pub model: String,
}

/// An analysis of the documents that `table` makes. `document` is an expression for the document node.
pub fn analysis(seed: u64, document: &str) -> Analysis {
    let mut generator = Generator {
        random: Random(seed ^ 0xA7A1),
        document,
    };
    let (query, model) = match seed % 8 {
        0 => generator.aggregates(),
        1 => generator.distinct(),
        2 | 3 => generator.rows(Generator::each),
        4 => generator.rows(Generator::joined),
        _ => generator.rows(Generator::grouped),
    };
    Analysis {
        query: format!("{FUNCTIONS}{query}"),
        model: format!("{FUNCTIONS}{COMPARE}{model}"),
    }
}

/// The clauses of a FLWOR and of its model, and the single values that are in scope after them.
struct Tuples {
    clauses: String,
    model: String,
    values: Vec<String>,
}

struct Generator<'a> {
    random: Random,
    document: &'a str,
}

impl Generator<'_> {
    fn one_of(&mut self, kinds: &[&[&'static str]]) -> &'static str {
        let kind = kinds[self.random.below(kinds.len())];
        self.random.pick(kind)
    }

    /// At most one value of a row. Those of all rows can be compared.
    fn value(&mut self) -> &'static str {
        self.one_of(&[
            INTEGERS, DECIMALS, DOUBLES, MIXED, TEXTS, TEXTS, DATES, OTHERS,
        ])
    }

    fn values(&mut self, most: usize, row: &str) -> Vec<String> {
        let count = 1 + self.random.below(most);
        Vec::from_iter((0..count).map(|_| self.value().replace(ROW, row)))
    }

    fn source(&mut self) -> String {
        let filter = self
            .random
            .pick(&["", "", "", "[@i > 0]", "[b]", "[not(@s = 'x')]"]);
        format!("{}/r/a{filter}", self.document)
    }

    /// At most one value for all the rows.
    fn aggregate(&mut self, rows: &str) -> String {
        let (function, value) = match self.random.below(8) {
            0 => return format!("count({rows})"),
            1 => return format!("{}({rows}/@d)", self.random.pick(&["sum", "max"])),
            2 => return format!("({rows} ! data({}))[1]", self.value().replace(ROW, ".")),
            3 => ("string-join", self.value()),
            4 => (
                self.random.pick(&["min", "max"]),
                self.one_of(&[INTEGERS, DECIMALS, DOUBLES, MIXED, DATES]),
            ),
            _ => (
                self.random.pick(&["sum", "sum", "avg"]),
                self.one_of(NUMBERS),
            ),
        };
        format!("{function}({rows} ! {})", value.replace(ROW, "."))
    }

    fn aggregates(&mut self) -> (String, String) {
        let values = Vec::from_iter((0..3).map(|_| {
            let rows = self.source();
            self.aggregate(&rows)
        }));
        let query = self.result(&values);
        (query.clone(), query)
    }

    fn distinct(&mut self) -> (String, String) {
        // Values of types that cannot be compared are distinct.
        let values = self.values(2, ".").join(", ");
        let all = format!("data({} ! ({values}))", self.source());
        let firsts = format!(
            "(let $all := {all} for $v at $p in $all \
             where not(some $w in subsequence($all, 1, $p - 1) satisfies deep-equal($w, $v)) return $v)"
        );
        let (open, close) = [("", ""), ("", ""), ("count(", ")")][self.random.below(3)];
        (
            format!("{open}distinct-values({all}){close}"),
            format!("{open}{firsts}{close}"),
        )
    }

    fn each(&mut self) -> Tuples {
        let clauses = format!("for $a in {} ", self.source());
        Tuples {
            model: clauses.clone(),
            clauses,
            values: self.values(4, "$a"),
        }
    }

    fn joined(&mut self) -> Tuples {
        let equalities = Vec::from_iter((0..=self.random.below(4) / 3).map(|_| {
            let kinds = [NUMBERS, NUMBERS, &[TEXTS], &[DATES]][self.random.below(4)];
            let left = self.one_of(kinds);
            let right = [left, self.one_of(kinds)][self.random.below(2)];
            let operator = self.random.pick(&["=", "=", "eq"]);
            format!(
                "{} {operator} {}",
                left.replace(ROW, "$c"),
                right.replace(ROW, "$a")
            )
        }));
        let matches = format!(
            "for $c in {}/r/c where {}",
            self.document,
            equalities.join(" and ")
        );
        let mut values = self.values(2, "$a");
        let inner = if self.random.below(2) == 0 {
            values.extend(self.values(2, "$c"));
            matches
        } else {
            values.push(self.aggregate("$matches"));
            format!("let $matches := ({matches} return $c)")
        };
        let clauses = format!("for $a in {} {inner} ", self.source());
        Tuples {
            model: clauses.clone(),
            clauses,
            values,
        }
    }

    fn grouped(&mut self) -> Tuples {
        let (source, keys) = (self.source(), self.values(3, ROW));
        let each_key = |write: &dyn Fn(usize, &str) -> String, separator| {
            let keys = keys.iter().enumerate();
            Vec::from_iter(keys.map(|(at, key)| write(at, key))).join(separator)
        };
        let bindings = |row| {
            each_key(
                &|at, key| format!("$k{at} := data({})", key.replace(ROW, row)),
                ", ",
            )
        };
        let is_alike = each_key(
            &|at, key| format!("deep-equal(data({}), $k{at})", key.replace(ROW, "$other")),
            " and ",
        );
        let mut values = Vec::from_iter((0..keys.len()).map(|at| format!("$k{at}")));
        for _ in 0..=self.random.below(3) {
            values.push(self.aggregate("$a"));
        }
        let having = self.random.pick(&["", "", "", "where count($a) > 1 "]);
        Tuples {
            clauses: format!("for $a in {source} group by {} {having}", bindings("$a")),
            model: format!(
                "let $all := {source} for $first in $all let {} \
                 let $a := (for $other in $all where {is_alike} return $other) where $a[1] is $first {having}",
                bindings("$first")
            ),
            values,
        }
    }

    /// A result for each tuple, perhaps sorted, and perhaps only the first few.
    fn rows(&mut self, tuples: fn(&mut Self) -> Tuples) -> (String, String) {
        let Tuples {
            clauses,
            model,
            values,
        } = tuples(self);
        let result = self.result(&values);
        let (mut keys, mut specifications, mut comparisons) = (Vec::new(), Vec::new(), Vec::new());
        for field in 2..2 + self.random.below(4) {
            let key = &values[self.random.below(values.len())];
            let (direction, sign) = [("", 1), ("descending", -1)][self.random.below(2)];
            let (empty, gap) = [("least", -1), ("greatest", 1)][self.random.below(2)];
            keys.push(format!("data({key})"));
            specifications.push(format!("{key} {direction} empty {empty}"));
            comparisons.push(format!(
                "{sign} * local:compare($y?{field}, $x?{field}, {gap})"
            ));
        }
        if keys.is_empty() {
            return (
                format!("{clauses}return {result}"),
                format!("{model}return {result}"),
            );
        }
        let sorted = format!("{clauses}stable order by {}", specifications.join(", "));
        let top = [1, 2, 5, 11][self.random.below(4)];
        let (query, last) = match self.random.below(7) {
            0 => (
                format!("({sorted} return {result})[position() <= {top}]"),
                top,
            ),
            1 => (
                format!("subsequence({sorted} return {result}, 1, {top})"),
                top,
            ),
            2 => (
                format!("{sorted} count $n where $n <= {top} return {result}"),
                top,
            ),
            _ => (format!("{sorted} return {result}"), i32::MAX),
        };
        // A tuple's place is the number of those that come before it.
        let model = format!(
            "let $rows := ({model}return [{result}, {}]) \
             let $places := (for $x at $i in $rows return count(\
               for $y at $j in $rows where ({}, $j - $i)[. != 0][1] < 0 return $j)) \
             for $place in 0 to min((count($rows), {last})) - 1 return $rows[index-of($places, $place)]?1",
            keys.join(", "),
            comparisons.join(", ")
        );
        (query, model)
    }

    /// Exactly one item that shows the values.
    fn result(&mut self, values: &[String]) -> String {
        let each = |write: &dyn Fn(usize, &str) -> String, separator| {
            let values = values.iter().enumerate();
            Vec::from_iter(values.map(|(at, value)| write(at, value))).join(separator)
        };
        match self.random.below(5) {
            0 => format!(
                "<e {}/>",
                each(&|at, it| format!("v{at}=\"{{ {it} }}\""), " ")
            ),
            1 => format!(
                "<e>{}</e>",
                each(&|_, it| format!("<v>{{ data({it}) }}</v>"), "")
            ),
            // JSON has no NaN.
            2 => format!(
                "map {{ {} }}",
                each(
                    &|at, it| format!(
                        "'v{at}': data({it})[. = .][not(string() = ('INF', '-INF'))]"
                    ),
                    ", "
                )
            ),
            3 => format!(
                "concat({}, '')",
                each(&|_, it| format!("{it}, local:kind(data({it}))"), ", ")
            ),
            _ => format!("concat({}, '')", each(&|_, it| it.to_owned(), ", '|', ")),
        }
    }
}
