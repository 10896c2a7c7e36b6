//! Writing a file so that a crash or a full disk never costs the one it replaces.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// Writes beside `path`, and moves the result into place only once it is whole.
pub fn write_atomically<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), E>,
) -> Result<(), E> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|found| !found.is_file()) {
        // A pipe or a device, such as /dev/stdout, must be written to and not replaced.
        return write_buffered(&File::options().write(true).open(path)?, write);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let temporary = create_temporary_beside(&target)?;
    if let Some(found) = existing {
        temporary.as_file().set_permissions(found.permissions())?;
    }
    write_buffered(temporary.as_file(), write)?;
    temporary.as_file().sync_all()?;
    temporary.persist(&target).map_err(|failed| failed.error)?;
    Ok(())
}

/// Creates `path` atomically, or fails with [`io::ErrorKind::AlreadyExists`].
pub fn create_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut temporary = create_temporary_beside(&std::path::absolute(path)?)?;
    temporary.write_all(content)?;
    temporary.as_file().sync_all()?;
    temporary.persist_noclobber(path).map(drop).map_err(|failed| failed.error)
}

fn create_temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".upheld-").make_in(path.parent().unwrap_or(path), |name| File::create_new(name))
}

fn write_buffered<E: From<io::Error>>(
    file: &File,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), E>,
) -> Result<(), E> {
    let mut buffered = BufWriter::new(file);
    write(&mut buffered)?;
    Ok(buffered.flush()?)
}
