mod code;
mod logs;
mod properties;
mod reports;
mod versions;
