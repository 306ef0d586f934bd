//! The dialects of SQL.

use sqlparser::dialect as grammars;

/// Whose rules for strings, names and comments a statement follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "lower")]
#[non_exhaustive]
pub enum Dialect {
    /// Standard SQL, with common extensions
    #[default]
    Generic,
    /// MySQL, Percona Server and MariaDB
    MySql,
    /// Oracle Database
    Oracle,
    /// PostgreSQL
    PostgreSql,
    /// Microsoft SQL Server
    SqlServer,
    /// Teradata
    Teradata,
}

impl Dialect {
    /// Those in which a text is likelier to have a lone CR or an accent come first.
    pub(crate) const ALL: [Self; 6] = [
        Self::Teradata,
        Self::SqlServer,
        Self::Oracle,
        Self::MySql,
        Self::Generic,
        Self::PostgreSql,
    ];

    pub(super) fn grammar(self) -> &'static dyn grammars::Dialect {
        match self {
            Self::Generic => &grammars::GenericDialect,
            Self::MySql => &grammars::MySqlDialect {},
            Self::Oracle => &grammars::OracleDialect,
            Self::PostgreSql => &grammars::PostgreSqlDialect {},
            Self::SqlServer => &grammars::MsSqlDialect {},
            Self::Teradata => &grammars::TeradataDialect,
        }
    }

    /// A quoted name in lower case, unless its case makes it another name.
    pub(super) fn quoted_name(self, name: &str) -> String {
        let keeps_case = match self {
            Self::Generic | Self::PostgreSql => true,
            Self::Oracle => name.chars().any(char::is_lowercase),
            Self::MySql | Self::SqlServer | Self::Teradata => false,
        };
        if keeps_case {
            name.to_owned()
        } else {
            name.to_lowercase()
        }
    }
}
