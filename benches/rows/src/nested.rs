//! Each MEDLINE citation, with its authors and headings as structs.

use std::io::BufRead;

use serde::Deserialize;

use crate::{Checksum, Outcome};

#[derive(Deserialize, Hash)]
pub struct Citation {
    pmid: u64,
    title: String,
    journal: String,
    year: Option<i32>,
    authors: Vec<Author>,
    headings: Vec<Heading>,
}

#[derive(Deserialize, Hash)]
#[serde(rename_all = "PascalCase")]
struct Author {
    last_name: Option<String>,
    fore_name: Option<String>,
    initials: Option<String>,
}

#[derive(Deserialize, Hash)]
struct Heading {
    name: String,
    major: String,
    qualifiers: Vec<String>,
}

xsm::xsm! {
    pub struct Citations -> serde(Citation) = r#"
        /MedlineCitationSet/MedlineCitation ! map {
            "pmid": PMID,
            "title": Article/ArticleTitle,
            "journal": Article/Journal/Title,
            "year": Article/Journal/JournalIssue/PubDate/Year,
            "authors": Article/AuthorList/Author ! map {
                "LastName": LastName, "ForeName": ForeName, "Initials": Initials
            },
            "headings": MeshHeadingList/MeshHeading ! map {
                "name": DescriptorName,
                "major": DescriptorName/@MajorTopicYN,
                "qualifiers": QualifierName
            }
        }"#;
}

elements! {
    Set { medline_citation: Vec<Record> }
    Record { #[serde(rename = "PMID")] pmid: u64, article: Article, mesh_heading_list: Option<Headings> }
    Article { journal: Journal, article_title: String, author_list: Option<Authors> }
    Journal { journal_issue: Issue, title: String }
    Issue { pub_date: Date }
    Date { year: Option<i32> }
    Authors { author: Vec<Author> }
    Headings { mesh_heading: Vec<MeshHeading> }
    MeshHeading { descriptor_name: Descriptor, #[serde(default)] qualifier_name: Vec<String> }
    Descriptor { #[serde(rename = "$text")] name: String, #[serde(rename = "@MajorTopicYN")] major: String }
}

pub fn with_serde(file: impl BufRead, checksum: &mut Checksum) -> Outcome {
    let set: Set = quick_xml::de::from_reader(file)?;
    for Record {
        pmid,
        article,
        mesh_heading_list,
    } in set.medline_citation
    {
        let headings = mesh_heading_list.map_or_else(Vec::new, |list| list.mesh_heading);
        let heading = |it: MeshHeading| Heading {
            name: it.descriptor_name.name,
            major: it.descriptor_name.major,
            qualifiers: it.qualifier_name,
        };
        checksum.take(&Citation {
            pmid,
            title: article.article_title,
            journal: article.journal.title,
            year: article.journal.journal_issue.pub_date.year,
            authors: article
                .author_list
                .map_or_else(Vec::new, |list| list.author),
            headings: headings.into_iter().map(heading).collect(),
        });
    }
    Ok(())
}
