//! Puts a load's files in place, all or none.
//!
//! The new files wait in `.xsm/new`. Those that they replace are kept in `.xsm/old`, and a journal
//! says what else to take back. The catalog moves last, and that is the commit: until then a failure
//! is undone at once, and a kill by the next load.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{OWN, unless_missing};
use crate::output::Notify;

const JOURNAL: &str = "undo.json";
const PLAN: &str = "plan.json";

/// What a commit does, by the names of files in the folder.
#[derive(Default, Serialize, Deserialize)]
pub struct Changes {
    pub remove: Vec<String>,
    pub place: Vec<String>,
    pub catalog: String,
}

enum Step {
    /// Keeps a file under a second name.
    Keep(PathBuf, PathBuf),
    Remove(PathBuf),
    Move(PathBuf, PathBuf),
}

impl Step {
    fn run(&self) -> io::Result<()> {
        match self {
            // With a link, readers never miss the file. Not every file system has links.
            Self::Keep(file, kept) => fs::hard_link(file, kept).or_else(|_| fs::rename(file, kept)),
            Self::Remove(file) => unless_missing(fs::remove_file(file)).map(drop),
            Self::Move(from, to) => fs::rename(from, to),
        }
    }
}

/// Where a load prepares its commit. Hold the folder's lock for as long as this lives.
pub struct Stage {
    folder: PathBuf,
    pub new: PathBuf,
    old: PathBuf,
}

impl Stage {
    /// Settles what an earlier load has left, and says what became of it.
    pub fn open(folder: &Path, notify: &Notify) -> io::Result<Self> {
        let stage = Self {
            folder: folder.to_owned(),
            new: folder.join(OWN).join("new"),
            old: folder.join(OWN).join("old"),
        };
        let outcome = match stage.settle_plan()? {
            Some(true) => Some("has now been completed, so its rows are in the tables"),
            Some(false) => Some("has been dropped, so none of its rows are in the tables"),
            None => {
                (stage.undo()?).then_some("has been undone, so none of its rows are in the tables")
            }
        };
        if let Some(outcome) = outcome {
            let folder = folder.display();
            notify(&format!(
                "an earlier load into {folder} did not finish; it {outcome}"
            ));
        }
        stage.clear()?;
        fs::create_dir(&stage.new).map(|()| stage)
    }

    /// The files to place, and the catalog, must be in `new`.
    pub fn commit(&self, plan: &Changes) -> io::Result<()> {
        let Err(cause) = self.prepare(plan)?.iter().try_for_each(Step::run) else {
            return Ok(());
        };
        Err(match self.undo() {
            Ok(_) => cause,
            Err(_) => io::Error::other(format!(
                "{cause}; some files may have rows of this load, until the next one takes them back"
            )),
        })
    }

    /// Writes the journal, and gives the steps that change the folder.
    fn prepare(&self, plan: &Changes) -> io::Result<Vec<Step>> {
        let (mut steps, mut added) = (Vec::new(), Vec::new());
        let removed = Vec::from_iter(plan.remove.iter().filter(|it| !plan.place.contains(it)));
        for name in removed.iter().copied().chain(&plan.place) {
            let file = self.folder.join(name);
            if file.is_dir() {
                return Err(io::Error::other(format!("{name} is a folder")));
            }
            match unless_missing(file.symlink_metadata())? {
                Some(_) => steps.push(Step::Keep(file, self.old.join(name))),
                None => added.push(name.clone()),
            }
        }
        steps.extend(removed.iter().map(|it| Step::Remove(self.folder.join(it))));
        steps.extend(self.moves(plan));
        let journal = Changes {
            remove: added,
            place: Vec::new(),
            catalog: plan.catalog.clone(),
        };
        fs::create_dir(&self.old)?;
        self.publish(JOURNAL, &journal).map(|()| steps)
    }

    fn moves(&self, plan: &Changes) -> Vec<Step> {
        let into = |folder: &Path, name| Step::Move(self.new.join(name), folder.join(name));
        let files = plan.place.iter().map(|name| into(&self.folder, name));
        Vec::from_iter(files.chain([into(&self.folder.join(OWN), &plan.catalog)]))
    }

    /// Takes back a commit that began and did not end, and says whether there was one. It does not
    /// matter how far an earlier attempt came.
    fn undo(&self) -> io::Result<bool> {
        let Some(journal) = self.read(JOURNAL)? else {
            return Ok(false);
        };
        let is_unfinished = self.is_waiting(&journal.catalog)?;
        if is_unfinished {
            for name in &journal.remove {
                if !self.is_waiting(name)? {
                    Step::Remove(self.folder.join(name)).run()?;
                }
            }
            for kept in fs::read_dir(&self.old)? {
                let name = kept?.file_name();
                let file = self.folder.join(&name);
                // One that was never replaced is left alone, as the folder may be read-only.
                if !self.is_waiting(&name)? || !file.try_exists()? {
                    fs::rename(self.old.join(name), file)?;
                }
            }
        }
        fs::remove_file(self.new.join(JOURNAL)).map(|()| is_unfinished)
    }

    /// Version 0.1 left a plan and kept no earlier files, so once a file has moved, the only way is
    /// on. Says whether the plan was carried out, if there was one.
    fn settle_plan(&self) -> io::Result<Option<bool>> {
        let Some(plan) = self.read(PLAN)? else {
            return Ok(None);
        };
        let mut has_begun = false;
        for name in plan.place.iter().chain([&plan.catalog]) {
            has_begun |= !self.is_waiting(name)?;
        }
        if has_begun {
            // Its removals came before any move.
            for step in self.moves(&plan) {
                unless_missing(step.run())?;
            }
        }
        fs::remove_file(self.new.join(PLAN)).map(|()| Some(has_begun))
    }

    fn is_waiting(&self, name: impl AsRef<Path>) -> io::Result<bool> {
        self.new.join(name).try_exists()
    }

    /// Removes the stage, unless it still has work for the next load.
    fn clear(&self) -> io::Result<()> {
        if !self.is_waiting(JOURNAL)? && !self.is_waiting(PLAN)? {
            unless_missing(fs::remove_dir_all(&self.old))?;
            unless_missing(fs::remove_dir_all(&self.new))?;
        }
        Ok(())
    }

    fn publish(&self, name: &str, plan: &Changes) -> io::Result<()> {
        let draft = self.new.join("plan.draft");
        fs::write(&draft, serde_json::to_vec(plan)?)?;
        fs::rename(draft, self.new.join(name))
    }

    fn read(&self, name: &str) -> io::Result<Option<Changes>> {
        let Some(bytes) = unless_missing(fs::read(self.new.join(name)))? else {
            return Ok(None);
        };
        let is_sound = |plan: &Changes| {
            let mut names = (plan.remove.iter().chain(&plan.place)).chain([&plan.catalog]);
            names.all(|name| Path::new(name).file_name() == Some(name.as_ref()))
        };
        let plan = serde_json::from_slice(&bytes).ok().filter(is_sound);
        let damaged = || io::Error::other(format!("{OWN}/new/{name} is damaged"));
        plan.ok_or_else(damaged).map(Some)
    }
}

impl Drop for Stage {
    /// A failure here must not fail a load that has committed. The next load tries again.
    fn drop(&mut self) {
        let _ = self.undo().and_then(|_| self.clear());
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;

    const BEFORE: [&str; 3] = [".xsm/csv.json=old", "gone.csv=old", "kept.csv=old"];
    const AFTER: [&str; 3] = [".xsm/csv.json=new", "added.csv=new", "kept.csv=new"];

    fn files(folder: &Path) -> Vec<String> {
        let mut found = Vec::new();
        for (start, inner) in [("", folder.to_owned()), (".xsm/", folder.join(OWN))] {
            for entry in fs::read_dir(inner).unwrap().map(Result::unwrap) {
                let text = fs::read_to_string(entry.path()).unwrap_or_default();
                found.push(format!("{start}{}={text}", entry.file_name().display()));
            }
        }
        found.retain(|it| it != ".xsm=");
        found.sort();
        found
    }

    /// Opens a stage, and gives what it said.
    fn open(folder: &Path) -> (Stage, String) {
        let said = Arc::new(Mutex::new(String::new()));
        let heard = said.clone();
        let notify: Notify = Arc::new(move |text| heard.lock().unwrap().push_str(text));
        let stage = Stage::open(folder, &notify).unwrap();
        (stage, said.lock().unwrap().clone())
    }

    fn staged() -> (tempfile::TempDir, Stage, Changes) {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join(OWN)).unwrap();
        for (name, text) in BEFORE.map(|it| it.split_once('=').unwrap()) {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let stage = open(folder.path()).0;
        let plan = Changes {
            remove: vec!["gone.csv".into(), "kept.csv".into()],
            place: vec!["added.csv".into(), "kept.csv".into()],
            catalog: "csv.json".into(),
        };
        for name in plan.place.iter().chain([&plan.catalog]) {
            fs::write(stage.new.join(name), "new").unwrap();
        }
        (folder, stage, plan)
    }

    #[test]
    fn a_kill_after_any_step_but_the_last_is_undone_by_the_next_load() {
        for done in 0..=6 {
            let (folder, stage, plan) = staged();
            let steps = stage.prepare(&plan).unwrap();
            steps[..done].iter().for_each(|step| step.run().unwrap());
            std::mem::forget(stage);
            let (_, said) = open(folder.path());
            let is_committed = done == steps.len();
            assert_eq!(said.contains("undone"), !is_committed, "{done}: {said}");
            assert_eq!(
                files(folder.path()),
                if is_committed { AFTER } else { BEFORE }
            );
        }
    }

    #[test]
    fn a_failure_between_the_renames_is_undone_at_once() {
        let (folder, stage, mut plan) = staged();
        plan.place.push("unwritten.csv".into());
        assert!(stage.commit(&plan).is_err());
        drop(stage);
        assert_eq!(files(folder.path()), BEFORE);
        assert_eq!(open(folder.path()).1, "");
    }

    #[test]
    fn a_plan_of_the_first_release_is_completed_only_if_it_had_begun() {
        for (moved, word, expected) in [(0, "dropped", BEFORE), (1, "completed", AFTER)] {
            let (folder, stage, plan) = staged();
            stage.publish(PLAN, &plan).unwrap();
            for step in &stage.moves(&plan)[..moved] {
                fs::remove_file(folder.path().join("gone.csv")).unwrap();
                step.run().unwrap();
            }
            std::mem::forget(stage);
            let (_, said) = open(folder.path());
            assert!(said.contains(word), "{said}");
            assert_eq!(files(folder.path()), expected);
        }
    }
}
