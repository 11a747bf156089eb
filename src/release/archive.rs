//! Reads archives without trusting them: no name leaves the folder, and sizes are bounded.

use std::fs::Permissions;
use std::io::{BufReader, Read, Seek as _, Write as _};
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use anyhow::{Context as _, Result, bail};
use bytesize::ByteSize;
use rattler_package_streaming::read::stream_tar_bz2;
use rattler_package_streaming::seek::{stream_conda_content, stream_conda_info};

use super::task::Wanted;
use crate::model::contained_path;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub(super) members: usize,
    pub(super) bytes: u64,
}

impl Bounds {
    /// Four times the largest provider.
    pub(super) const RELEASE: Self = Self {
        members: 20_000,
        bytes: 4 << 30,
    };

    pub(super) fn check(self, members: usize, bytes: u64) -> Result<(), Unsafe> {
        if members > self.members {
            return Err(Unsafe::TooMany(self.members));
        }
        if bytes > self.bytes {
            return Err(Unsafe::TooLarge(self.bytes));
        }
        Ok(())
    }
}

/// An archive that breaks the rules, as opposed to one that could not be read.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unsafe {
    #[error("the archive's file {0:?} lies outside its folder")]
    Escapes(String),
    #[error("the archive holds more than {0} files")]
    TooMany(usize),
    #[error("the archive unpacks to more than {}", ByteSize(*.0))]
    TooLarge(u64),
}

pub(super) enum Member<'a> {
    File(&'a mut dyn Read),
    /// A symbolic link's target. No link is ever created on disk.
    Link(String),
}

type Visitor<'a> = &'a mut dyn FnMut(&str, Member<'_>) -> Result<()>;

/// Visits each file and link of a zip or tar archive, which is told by its first bytes.
pub(super) fn walk(path: &Path, bounds: Bounds, visit: Visitor<'_>) -> Result<()> {
    let mut file = open(path)?;
    let mut magic = Vec::new();
    file.by_ref().take(262).read_to_end(&mut magic)?;
    file.rewind()?;
    let mut walker = Walker::new(bounds, visit);
    match magic.as_slice() {
        [b'P', b'K', ..] => walker.zip(file),
        [0x1f, 0x8b, ..] => walker.tar(flate2::read::MultiGzDecoder::new(file)),
        [b'B', b'Z', b'h', ..] => walker.tar(stream_tar_bz2(file).into_inner()),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => walker.tar(zstd::Decoder::new(file)?),
        [.., b'u', b's', b't', b'a', b'r'] => walker.tar(file),
        _ => bail!("it is not a zip, tar, tar.gz, tar.bz2 or tar.zst archive"),
    }
}

/// Visits a `.conda` package: its metadata, then its files.
pub(super) fn walk_conda(path: &Path, visit: Visitor<'_>) -> Result<()> {
    let mut walker = Walker::new(Bounds::RELEASE, visit);
    walker.tar(stream_conda_info(open(path)?)?.into_inner())?;
    walker.tar(stream_conda_content(open(path)?)?.into_inner())
}

/// Unpacks a release's regular files into `folder`.
pub(super) fn unpack(path: &Path, folder: &Path, wanted: &Wanted) -> Result<()> {
    walk(path, Bounds::RELEASE, &mut |name, member| match member {
        Member::File(reader) => write_executable(reader, &folder.join(name), wanted),
        Member::Link(_) => Ok(()),
    })
}

/// Zip files made on other systems carry no modes, so all of a release's files are executable.
pub(super) fn write_executable(reader: impl Read, path: &Path, wanted: &Wanted) -> Result<()> {
    fs_err::create_dir_all(path.parent().context("a file has a folder")?)?;
    let mut file = fs_err::File::create(path)?;
    file.set_permissions(Permissions::from_mode(0o755))?;
    wanted.each_piece(reader, |piece| Ok(file.write_all(piece)?))
}

fn open(path: &Path) -> Result<BufReader<fs_err::File>> {
    Ok(BufReader::with_capacity(
        128 << 10,
        fs_err::File::open(path)?,
    ))
}

struct Walker<'a> {
    bounds: Bounds,
    members: usize,
    bytes: u64,
    visit: Visitor<'a>,
}

impl<'a> Walker<'a> {
    fn new(bounds: Bounds, visit: Visitor<'a>) -> Self {
        Self {
            bounds,
            members: 0,
            bytes: 0,
            visit,
        }
    }

    fn zip(&mut self, file: BufReader<fs_err::File>) -> Result<()> {
        let mut archive = zip::ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let mut member = archive.by_index(index)?;
            let size = member.size();
            let name = self.admit(&member.name()?, size)?;
            if member.is_symlink() {
                let mut target = String::new();
                member.by_ref().take(4096).read_to_string(&mut target)?;
                (self.visit)(&name, Member::Link(target))?;
            } else if !member.is_dir() {
                let mut declared = member.take(size);
                (self.visit)(&name, Member::File(&mut declared))?;
                // Reaching the end also checks the member's CRC.
                if declared.limit() == 0 && declared.into_inner().read(&mut [0])? > 0 {
                    bail!("the archive's file {name:?} is larger than it claims");
                }
            }
        }
        Ok(())
    }

    fn tar(&mut self, stream: impl Read) -> Result<()> {
        // Long names are read into memory before any member is seen, so the stream is bounded too.
        let headers = (self.bounds.members as u64)
            .saturating_add(8)
            .saturating_mul(2048);
        let mut archive = tar::Archive::new(stream.take(self.bounds.bytes.saturating_add(headers)));
        for member in archive.entries()? {
            let mut member = member?;
            let name = self.admit(
                &String::from_utf8_lossy(&member.path_bytes()),
                member.size(),
            )?;
            if member.header().entry_type().is_file() {
                (self.visit)(&name, Member::File(&mut member))?;
            } else if member.header().entry_type().is_symlink() {
                let target = member.link_name_bytes().unwrap_or_default();
                (self.visit)(
                    &name,
                    Member::Link(String::from_utf8_lossy(&target).into_owned()),
                )?;
            }
        }
        if archive.into_inner().limit() == 0 {
            bail!(Unsafe::TooLarge(self.bounds.bytes));
        }
        Ok(())
    }

    fn admit(&mut self, name: &str, size: u64) -> Result<String, Unsafe> {
        self.members += 1;
        self.bytes = self.bytes.saturating_add(size);
        self.bounds.check(self.members, self.bytes)?;
        contained_path(name).ok_or_else(|| Unsafe::Escapes(name.chars().take(200).collect()))
    }
}
