//! What came of compiling a whole folder.

use std::collections::BTreeMap;
use std::fmt;

use mersey::{Diagnostic, Outcome, Shader};

/// How many causes are listed.
const COMMONEST: usize = 10;

/// What one input adds to the summary.
#[derive(Default)]
pub struct Tally {
    is_approximate: bool,
    forms: Vec<String>,
    causes: Vec<String>,
}

/// A cause without its place, so that equal ones add up.
fn cause(diagnostic: &Diagnostic) -> String {
    match diagnostic
        .instruction
        .as_deref()
        .and_then(|text| text.split(' ').next())
    {
        Some(mnemonic) => format!("{mnemonic}: {}", diagnostic.message),
        None => diagnostic.message.clone(),
    }
}

impl Tally {
    pub fn of_shaders(shaders: &[Shader]) -> Self {
        let reflections = || shaders.iter().map(Shader::reflection);
        Self {
            is_approximate: reflections().any(|it| it.outcome != Outcome::Exact),
            forms: reflections().map(|it| it.form.to_string()).collect(),
            causes: reflections()
                .flat_map(|it| &it.approximations)
                .map(|it| format!("approximate: {}", cause(it)))
                .collect(),
        }
    }

    /// For a shader that compiled, and that the kind of output cannot hold.
    pub fn of_refusal(reason: &str) -> Self {
        Self {
            causes: vec![format!("failed: {reason}")],
            ..Self::default()
        }
    }

    pub fn of_failure(diagnostics: &[Diagnostic]) -> Self {
        Self {
            causes: diagnostics
                .iter()
                .map(|it| format!("failed: {}", cause(it)))
                .collect(),
            ..Self::default()
        }
    }
}

#[derive(Default)]
pub struct Summary {
    exact: usize,
    approximate: usize,
    failed: usize,
    forms: BTreeMap<String, usize>,
    /// Each with the inputs that have it.
    causes: BTreeMap<String, usize>,
}

impl Summary {
    pub fn add_success(&mut self, tally: Tally) {
        *(if tally.is_approximate {
            &mut self.approximate
        } else {
            &mut self.exact
        }) += 1;
        for form in tally.forms {
            *self.forms.entry(form).or_default() += 1;
        }
        self.add_causes(tally.causes);
    }

    pub fn add_failure(&mut self, mut tally: Tally) {
        self.failed += 1;
        tally.causes.retain(|cause| cause.starts_with("failed"));
        if tally.causes.is_empty() {
            tally
                .causes
                .push("failed: a file could not be read or written".into());
        }
        self.add_causes(tally.causes);
    }

    fn add_causes(&mut self, mut causes: Vec<String>) {
        causes.sort();
        causes.dedup();
        for cause in causes {
            *self.causes.entry(cause).or_default() += 1;
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            exact,
            approximate,
            failed,
            ..
        } = self;
        write!(
            f,
            "inputs: {exact} exact, {approximate} approximate, {failed} failed"
        )?;
        if !self.forms.is_empty() {
            let forms = Vec::from_iter(
                self.forms
                    .iter()
                    .map(|(form, count)| format!("{count} {form}")),
            );
            write!(f, "\nforms of their shaders: {}", forms.join(", "))?;
        }
        let mut causes = Vec::from_iter(&self.causes);
        causes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        if !causes.is_empty() {
            f.write_str("\nthe commonest causes:")?;
        }
        causes
            .iter()
            .take(COMMONEST)
            .try_for_each(|(cause, count)| write!(f, "\n{count:8}  {cause}"))
    }
}
