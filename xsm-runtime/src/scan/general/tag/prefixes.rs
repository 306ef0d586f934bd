//! Tags whose prefixes XML 1.0 with Namespaces would refuse, written anew so that copies are sound.

use foldhash::HashSet;

use crate::Result;
use crate::scan::general::General;
use crate::scan::repair::Repair;

const UNDECLARED: &str = "urn:undeclared:";

impl General {
    /// The tag, whose attributes have been listed, with a declaration for each prefix that lenient
    /// reading finds without one, and without XML 1.1's `xmlns:p=""`. Nothing if that is the same.
    pub(super) fn mend_prefixes(&mut self, tag: &str, name: &str) -> Result<Option<String>> {
        let (mut declared, mut used, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
        let namespaces = &self.recorder.state.namespaces;
        let is_new = |prefix: &&str| !prefix.is_empty() && namespaces.find(prefix).is_none();
        used.extend(name.split_once(':').map(|it| it.0).filter(is_new));
        for attribute in (self.written.iter()).filter(|it| it.local > it.name.start) {
            let local = &tag[attribute.local..attribute.name.end];
            if !attribute.declares {
                used.extend(Some(&tag[attribute.name.start..attribute.local - 1]).filter(is_new));
            } else if attribute.value.is_empty() && self.rules.is_version_1_1 && local != "xml" {
                dropped.push(attribute.name.start..attribute.value.end + 1);
            } else {
                declared.push(local);
            }
        }
        if used.is_empty() && dropped.is_empty() {
            return Ok(None);
        }
        let mut copied = 1 + name.len();
        let (mut mended, mut declared) = (tag[..copied].to_owned(), HashSet::from_iter(declared));
        for prefix in used {
            if self.rules.options.lenient && declared.insert(prefix) {
                self.rules.repair(Repair::UndeclaredPrefix, prefix)?;
                mended.extend([" xmlns:", prefix, "=\"", UNDECLARED, prefix, "\""]);
            }
        }
        if mended.len() == copied && dropped.is_empty() {
            return Ok(None);
        }
        for range in dropped {
            mended.push_str(&tag[copied..range.start]);
            copied = range.end;
        }
        Ok(Some(mended + &tag[copied..]))
    }
}
