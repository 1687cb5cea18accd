//! The table, in Markdown.

/// A figure for each of some shaders, by name.
#[derive(Default)]
pub struct Figures(pub Vec<(String, f64)>);

impl Figures {
    pub fn push(&mut self, name: impl Into<String>, figure: f64) {
        self.0.push((name.into(), figure));
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|it| it.1)
    }
}

/// How the figures of a row become one.
#[derive(Clone, Copy)]
pub enum Summary {
    GeometricMean,
    Median,
    Largest,
    Sum,
}

impl Summary {
    fn of(self, figures: &Figures) -> f64 {
        match self {
            Self::GeometricMean => {
                (figures.values().map(f64::ln).sum::<f64>() / figures.0.len() as f64).exp()
            }
            Self::Median => {
                let mut all = Vec::from_iter(figures.values());
                all.sort_by(f64::total_cmp);
                all[(all.len() - 1) / 2].midpoint(all[all.len() / 2])
            }
            Self::Sum => figures.values().sum(),
            Self::Largest => figures.values().fold(0.0, f64::max),
        }
    }
}

pub struct Report {
    /// Each shader gets a line.
    pub each: bool,
}

fn number(figure: f64) -> String {
    let decimals = if figure < 100.0 && figure.fract() != 0.0 {
        3
    } else {
        0
    };
    format!("{figure:.decimals$}")
}

impl Report {
    pub fn head(&self) {
        println!("| what | cases | measured | target | met |\n| --- | ---: | ---: | ---: | --- |");
    }

    /// Prints a row, unless it has no figures.
    pub fn row(&self, what: &str, figures: &Figures, summary: Summary, target: Option<f64>) {
        if figures.0.is_empty() {
            return;
        }
        if self.each {
            for (name, figure) in &figures.0 {
                println!("  {:>9} {name}", number(*figure));
            }
        }
        let measured = summary.of(figures);
        let verdict = target.map_or("", |target| if measured <= target { "yes" } else { "no" });
        let target = target.map(|it| it.to_string()).unwrap_or_default();
        println!(
            "| {what} | {} | {} | {target} | {verdict} |",
            figures.0.len(),
            number(measured)
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summaries() {
        let figures = Figures(vec![("a".into(), 2.0), ("b".into(), 8.0)]);
        assert!((Summary::GeometricMean.of(&figures) - 4.0).abs() < 1e-9);
        assert_eq!(Summary::Median.of(&figures), 5.0);
        assert_eq!(Summary::Largest.of(&figures), 8.0);
    }
}
