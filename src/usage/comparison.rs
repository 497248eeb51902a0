//! What a turn costs with fable on and off. Only turns on the same main model are compared.

use std::collections::BTreeMap;

use serde::Serialize;

/// Turns differ so much that fewer than this on either side show nothing.
const ENOUGH_TURNS: usize = 30;

#[derive(Default, Serialize)]
pub struct Turns {
    #[serde(rename = "turns")]
    pub count: usize,
    pub cost_usd: f64,
    #[serde(skip)]
    squares: f64,
}

impl Turns {
    pub fn add(&mut self, cost: f64) {
        self.count += 1;
        self.cost_usd += cost;
        self.squares += cost * cost;
    }

    pub fn mean(&self) -> f64 {
        self.cost_usd / self.count.max(1) as f64
    }

    fn variance_of_mean(&self) -> f64 {
        (self.squares / self.count as f64 - self.mean().powi(2)).max(0.0)
            / (self.count as f64 - 1.0)
    }
}

#[derive(Default, Serialize)]
pub struct BeforeAndAfter {
    pub model: Option<String>,
    pub on: Turns,
    pub off: Turns,
    pub conclusion: Conclusion,
}

#[derive(Default, Serialize)]
pub enum Conclusion {
    #[default]
    #[serde(rename = "too few turns")]
    TooFew,
    #[serde(rename = "no clear difference")]
    Unclear,
    #[serde(rename = "cheaper on")]
    CheaperOn,
    #[serde(rename = "dearer on")]
    DearerOn,
}

impl BeforeAndAfter {
    fn smaller_side(&self) -> usize {
        self.on.count.min(self.off.count)
    }

    fn conclude(&self) -> Conclusion {
        if self.smaller_side() < ENOUGH_TURNS {
            return Conclusion::TooFew;
        }
        let difference = self.on.mean() - self.off.mean();
        let error = (self.on.variance_of_mean() + self.off.variance_of_mean()).sqrt();
        if difference.abs() <= 2.0 * error + 1e-9 {
            Conclusion::Unclear
        } else if difference < 0.0 {
            Conclusion::CheaperOn
        } else {
            Conclusion::DearerOn
        }
    }
}

#[derive(Default)]
pub struct ByModel(BTreeMap<String, BeforeAndAfter>);

impl ByModel {
    pub fn add(&mut self, model: String, is_on: bool, cost: f64) {
        let sides = self.0.entry(model).or_default();
        if is_on { sides.on.add(cost) } else { sides.off.add(cost) }
    }

    /// Of the models that have enough turns on both sides, the one that cost most. Otherwise the one
    /// that comes nearest to having enough.
    pub fn best(self) -> BeforeAndAfter {
        let enough = |sides: &BeforeAndAfter| sides.smaller_side().min(ENOUGH_TURNS);
        let cost = |sides: &BeforeAndAfter| sides.on.cost_usd + sides.off.cost_usd;
        let best = self.0.into_iter().max_by(|(_, one), (_, other)| {
            enough(one).cmp(&enough(other)).then(cost(one).total_cmp(&cost(other)))
        });
        let Some((model, sides)) = best else { return BeforeAndAfter::default() };
        BeforeAndAfter { model: Some(model), conclusion: sides.conclude(), ..sides }
    }
}
