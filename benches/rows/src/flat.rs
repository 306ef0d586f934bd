//! Ten fields of each MEDLINE citation. quick-xml ignores every other element.

use std::io::BufRead;

use crate::{Checksum, Outcome};

#[derive(Hash)]
pub struct Citation {
    pmid: u64,
    status: String,
    title: String,
    journal: String,
    issn: Option<String>,
    volume: Option<String>,
    year: Option<i32>,
    country: Option<String>,
    languages: Vec<String>,
    authors: Vec<String>,
}

xsm::xsm! {
    pub struct Citations -> Citation = r#"
        for $c in /MedlineCitationSet/MedlineCitation
        let $journal := $c/Article/Journal
        return map {
            "pmid": $c/PMID,
            "status": $c/@Status,
            "title": $c/Article/ArticleTitle,
            "journal": $journal/Title,
            "issn": $journal/ISSN,
            "volume": $journal/JournalIssue/Volume,
            "year": $journal/JournalIssue/PubDate/Year,
            "country": $c/MedlineJournalInfo/Country,
            "languages": $c/Article/Language,
            "authors": $c/Article/AuthorList/Author/LastName
        }"#;
}

elements! {
    Set { medline_citation: Vec<Record> }
    Record {
        #[serde(rename = "@Status")] status: String,
        #[serde(rename = "PMID")] pmid: u64,
        article: Article,
        medline_journal_info: Info
    }
    Article { journal: Journal, article_title: String, author_list: Option<Authors>, #[serde(default)] language: Vec<String> }
    Journal { #[serde(rename = "ISSN")] issn: Option<String>, journal_issue: Issue, title: String }
    Issue { volume: Option<String>, pub_date: Date }
    Date { year: Option<i32> }
    Authors { author: Vec<Author> }
    Author { last_name: Option<String> }
    Info { country: Option<String> }
}

pub fn with_serde(file: impl BufRead, checksum: &mut Checksum) -> Outcome {
    let set: Set = quick_xml::de::from_reader(file)?;
    for Record {
        status,
        pmid,
        article,
        medline_journal_info: info,
    } in set.medline_citation
    {
        let Journal {
            issn,
            journal_issue: issue,
            title: journal,
        } = article.journal;
        let authors = article.author_list.into_iter().flat_map(|list| list.author);
        checksum.take(&Citation {
            pmid,
            status,
            title: article.article_title,
            journal,
            issn,
            volume: issue.volume,
            year: issue.pub_date.year,
            country: info.country,
            languages: article.language,
            authors: authors.filter_map(|author| author.last_name).collect(),
        });
    }
    Ok(())
}
