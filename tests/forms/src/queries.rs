//! Generated queries.

use crate::random::Random;

/// Stands for the document node in a generated query.
pub const DOCUMENT: &str = "DOCUMENT";

/// The first is inlined. The second is recursive, so what it reads of a node is inferred through calls.
const FUNCTIONS: &str = "\
    declare function local:marked($nodes as node()*) as node()* { $nodes[@x] }; \
    declare function local:height($nodes) { if ($nodes) then 1 + local:height($nodes/a) else 0 }; ";

/// A query that compiles.
pub fn query(seed: u64) -> String {
    let mut generator = Generator {
        random: Random(seed),
        nodes: Vec::new(),
        sequences: Vec::new(),
        values: Vec::new(),
        names: 0,
    };
    let depth = 1 + generator.random.below(4);
    let body = generator.result(depth);
    let prolog = if body.contains("local:") {
        FUNCTIONS
    } else {
        ""
    };
    format!("{prolog}{body}")
}

struct Generator {
    random: Random,
    /// The variables in scope: single nodes, sequences of nodes, and single atomic values.
    nodes: Vec<String>,
    sequences: Vec<String>,
    values: Vec<String>,
    names: usize,
}

impl Generator {
    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("$v{}", self.names)
    }

    /// Runs `write` and then forgets the variables that it bound.
    fn scoped(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let lengths = (self.nodes.len(), self.sequences.len(), self.values.len());
        let text = write(self);
        self.nodes.truncate(lengths.0);
        self.sequences.truncate(lengths.1);
        self.values.truncate(lengths.2);
        text
    }

    /// Most often the innermost variable, as in real queries.
    fn start(&mut self) -> String {
        match (self.random.below(12), self.nodes.last()) {
            (0..=2, _) if !self.sequences.is_empty() => {
                self.sequences[self.random.below(self.sequences.len())].clone()
            }
            (3 | 4, Some(_)) => self.nodes[self.random.below(self.nodes.len())].clone(),
            (5, _) | (_, None) => format!(
                "{DOCUMENT}{}",
                self.random
                    .pick(&["/r", "/r", "/r", "/r/a", "/*", "/r/*", ""])
            ),
            (_, Some(innermost)) => innermost.clone(),
        }
    }

    fn step(&mut self, depth: usize) -> String {
        let axis = match self.random.below(40) {
            0..=5 => "//",
            6 => "/descendant::",
            7 => "/descendant-or-self::",
            11 => {
                return format!(
                    "//{}[{}]",
                    self.random.pick(&["a", "b", "*"]),
                    self.random.pick(&[
                        "1",
                        "2",
                        "position() < 3",
                        "last()",
                        "position() > 1",
                        "@x][1",
                        "b][2",
                        "@y][last()"
                    ])
                );
            }
            8 => self
                .random
                .pick(&["/parent::", "/ancestor::", "/self::", "/ancestor-or-self::"]),
            9 => self.random.pick(&[
                "/following-sibling::",
                "/preceding-sibling::",
                "/following::",
                "/preceding::",
            ]),
            10 => {
                return self
                    .random
                    .pick(&["/(a | b)", "//(b | c)", "/(c, a)", "/..", "/(* except a)"])
                    .to_owned();
            }
            _ => "/",
        };
        let tests = [
            "a", "a", "a", "a", "b", "b", "b", "b", "c", "c", "*", "*", "*:c", "text()", "node()",
        ];
        let test = if self.random.below(40) == 0 {
            self.random
                .pick(&["comment()", "processing-instruction(a)"])
        } else {
            self.random.pick(&tests)
        };
        let mut step = format!("{axis}{test}");
        while self.random.below(5) == 0 {
            step += &format!("[{}]", self.predicate(depth));
        }
        step
    }

    fn predicate(&mut self, depth: usize) -> String {
        if depth == 0 || self.random.below(2) == 0 {
            let simple = [
                "1",
                "1",
                "2",
                "last()",
                "position() < 3",
                "position() > 1",
                "@x",
                "@x = '1'",
                "b",
                "not(a)",
                ". = '2'",
            ];
            return self.random.pick(&simple).to_owned();
        }
        // The context item keeps its meaning only until the next predicate, so it gets a name.
        let var = self.fresh();
        self.scoped(|this| {
            this.nodes.push(var.clone());
            format!("let {var} := . return {}", this.condition(depth - 1))
        })
    }

    fn path(&mut self, depth: usize) -> String {
        let mut path = self.start();
        for _ in 0..[0, 1, 1, 1, 1, 2, 2, 3][self.random.below(8)] {
            path += &self.step(depth);
        }
        match self.random.below(30) {
            0 => format!("({path})[{}]", self.predicate(depth)),
            1 if depth > 0 => format!(
                "({path} {} {})",
                self.random.pick(&["|", "except", "intersect", ","]),
                self.path(depth - 1)
            ),
            2 => format!("local:marked({path})"),
            _ => path,
        }
    }

    fn leaves(&mut self, depth: usize) -> String {
        self.path(depth)
            + self
                .random
                .pick(&["", "", "", "/@x", "/@y", "/@*", "/text()", "/../@x"])
    }

    fn condition(&mut self, depth: usize) -> String {
        let below = depth.saturating_sub(1);
        match self.random.below(if depth == 0 { 6 } else { 14 }) {
            0 => format!("exists({})", self.leaves(below)),
            1 | 2 => format!(
                "{} {}",
                self.leaves(below),
                self.random
                    .pick(&["= '1'", "!= '2'", "= ('2', '3')", "> 1"])
            ),
            3 => format!("{}/@x = '1'", self.start()),
            4 => format!("count({}) > 1", self.path(below)),
            5 => format!("empty({})", self.path(below)),
            6 | 7 => format!(
                "({} {} {})",
                self.condition(below),
                self.random.pick(&["and", "and", "or"]),
                self.condition(below)
            ),
            8 => format!("not({})", self.condition(below)),
            9 => format!("{} = {}", self.leaves(below), self.leaves(below)),
            10 => format!("contains({}, '2')", self.single(below)),
            11 => format!(
                "({})[1] {} ({})[last()]",
                self.path(below),
                self.random.pick(&["is", "<<"]),
                self.path(below)
            ),
            12 => format!("string({}) < '2'", self.value(below)),
            _ => self.scoped(|this| {
                let (var, source) = (this.fresh(), this.path(below));
                this.nodes.push(var.clone());
                format!(
                    "({} {var} in {source} satisfies {})",
                    this.random.pick(&["some", "every"]),
                    this.condition(below)
                )
            }),
        }
    }

    /// At most one node, except now and then.
    fn single(&mut self, depth: usize) -> String {
        match (self.random.below(8), self.nodes.last().cloned()) {
            (0, _) => self.leaves(depth),
            (1..=3, Some(node)) => node + self.random.pick(&["", "/@x", "/a[1]", "/b[last()]"]),
            _ => format!("({})[1]", self.leaves(depth)),
        }
    }

    /// At most one atomic value.
    fn value(&mut self, depth: usize) -> String {
        let below = depth.saturating_sub(1);
        match self.random.below(if depth == 0 { 7 } else { 17 }) {
            0 if !self.values.is_empty() => {
                self.values[self.random.below(self.values.len())].clone()
            }
            0 | 1 => format!("count({})", self.leaves(below)),
            2 | 3 => format!("string({})", self.single(below)),
            4 => format!(
                "{}({})",
                self.random.pick(&["name", "local-name", "string-length"]),
                self.single(below)
            ),
            5 => format!("string-join({}, '-')", self.leaves(below)),
            6 => format!(
                "{}({}/@x)",
                self.random.pick(&["sum", "max", "min", "avg"]),
                self.path(below)
            ),
            7 => format!("count(({}))", self.result(below)),
            8 => format!("string-join(({}) ! string(), '+')", self.result(below)),
            9 => format!("({})", self.condition(below)),
            10 => format!(
                "(if ({}) then {} else {})",
                self.condition(below),
                self.value(below),
                self.value(below)
            ),
            11 => format!(
                "(try {{ xs:integer({}) }} catch * {{ 'bad' }})",
                self.single(below)
            ),
            12 => format!(
                "({}({}) {} {})",
                self.random.pick(&["count", "local:height"]),
                self.path(below),
                self.random.pick(&["+", "-", "*", "div", "idiv", "mod"]),
                self.random.pick(&["2", "-3", "0.25", "1.5e0"])
            ),
            13 => format!(
                "(xs:decimal(({}/@x)[1]) * 1.1 + count({}))",
                self.path(below),
                self.leaves(below)
            ),
            14 => format!(
                "string(xs:date('2024-02-28') + xs:dayTimeDuration('P1D') * count({}))",
                self.leaves(below)
            ),
            15 => format!(
                "(map {{ 'k': {}, 'n': ({})[1] }} ! concat(?k, name(?n), ?n/@y))",
                self.value(below),
                self.path(below)
            ),
            _ => format!("concat({}, ':', {})", self.value(below), self.value(below)),
        }
    }

    fn result(&mut self, depth: usize) -> String {
        let below = depth.saturating_sub(1);
        match self.random.below(if depth == 0 { 5 } else { 18 }) {
            0 | 1 => self.path(depth),
            2 | 3 => self.value(depth),
            4 => format!(
                "{}({})",
                self.random.pick(&["data", "data", "distinct-values"]),
                self.leaves(depth)
            ),
            5 | 6 => format!("({}, {})", self.result(below), self.result(below)),
            7 | 8 => format!(
                "<e>{{{}}}{}{{{}}}</e>",
                self.result(below),
                self.random.pick(&["", "t"]),
                self.result(below)
            ),
            9 => format!(
                "<e k='{{{}}}'{}>{{{}}}</e>",
                self.value(below),
                self.random.pick(&["", "", " xmlns:p='urn:p'"]),
                self.result(below)
            ),
            10 => format!(
                "<f>{{({})[1]/@y, {}}}</f>",
                self.path(below),
                self.result(below)
            ),
            11 => format!(
                "(if ({}) then {} else {})",
                self.condition(below),
                self.result(below),
                self.result(below)
            ),
            12 => format!(
                "{}(({}))",
                self.random.pick(&["reverse", "head", "tail"]),
                self.result(below)
            ),
            _ => self.scoped(|this| this.flwor(below)),
        }
    }

    fn flwor(&mut self, depth: usize) -> String {
        let mut text = String::from("(");
        for clause in 0..=self.random.below(3) {
            text += &self.clause(depth, clause == 0);
        }
        text + &format!("return {})", self.result(depth))
    }

    fn clause(&mut self, depth: usize, is_first: bool) -> String {
        let (var, other) = (self.fresh(), self.fresh());
        match self.random.below(if is_first { 13 } else { 26 }) {
            0 => {
                let clause = format!("let {var} := {} ", self.path(depth));
                self.sequences.push(var);
                clause
            }
            1 => {
                let clause = format!("let {var} := {} ", self.value(depth));
                self.values.push(var);
                clause
            }
            2 => {
                let clause = format!("for {var} at {other} in {} ", self.path(depth));
                self.nodes.push(var);
                self.values.push(other);
                clause
            }
            3 => {
                let kind = self.random.pick(&["tumbling", "sliding"]);
                let clause = format!(
                    "for {kind} window {var} in {} start {other} when {other}/@x end when true() ",
                    self.path(depth)
                );
                self.sequences.push(var);
                clause.replace(
                    "end when true()",
                    self.random
                        .pick(&["end $e when $e/@y", "end at $e when $e mod 2 = 0"]),
                )
            }
            4..=12 => {
                let clause = format!("for {var} in {}{} ", self.start(), self.step(depth));
                self.nodes.push(var);
                clause
            }
            13..=20 => format!("where {} ", self.condition(depth)),
            21 | 22 => format!(
                "stable order by string({}) {} ",
                self.value(depth),
                self.random.pick(&["", "descending"])
            ),
            23 => {
                self.values.push(var.clone());
                format!("count {var} ")
            }
            _ => self.grouping(var),
        }
    }

    fn grouping(&mut self, key: String) -> String {
        let clause = format!(
            "group by {key} := string({}) order by {key} ",
            self.value(0)
        );
        // Variables of this expression are now sequences. Those from outside are safe to use as such too.
        self.sequences.extend(self.nodes.last().cloned());
        self.nodes
            .iter_mut()
            .for_each(|node| *node = format!("{node}[1]"));
        self.values
            .iter_mut()
            .for_each(|value| *value = format!("{value}[1]"));
        self.values.push(key);
        clause
    }
}
