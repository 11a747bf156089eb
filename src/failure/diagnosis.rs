//! What an error usually means, with no run at all.

use crate::intake::Reading;
use crate::report::Diagnosis;

pub(crate) fn diagnose(reading: &Reading) -> Vec<Diagnosis> {
    todo!()
}
