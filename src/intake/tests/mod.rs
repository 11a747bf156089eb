mod code;
mod diagnoses;
mod logs;
mod properties;
mod reports;
mod versions;
