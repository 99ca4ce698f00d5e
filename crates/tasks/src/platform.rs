//! File modes and links, which differ between operating systems.

pub(crate) use system::*;

#[cfg(unix)]
mod system {
    use std::fs::{self, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    pub fn is_executable(metadata: &Metadata) -> bool {
        metadata.permissions().mode() & 0o100 != 0
    }

    pub fn set_executable(path: &Path) -> io::Result<()> {
        fs::set_permissions(path, Permissions::from_mode(0o755))
    }

    /// Gives the owner back the right to list and change a folder.
    pub fn unlock(folder: &Path) -> io::Result<()> {
        let mode = fs::symlink_metadata(folder)?.permissions().mode();
        if mode & 0o700 == 0o700 {
            return Ok(());
        }
        fs::set_permissions(folder, Permissions::from_mode(mode | 0o700))
    }

    pub fn link(target: &Path, path: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, path)
    }
}

#[cfg(not(unix))]
mod system {
    use std::fs::Metadata;
    use std::io;
    use std::path::Path;

    pub fn is_executable(_: &Metadata) -> bool {
        false
    }

    pub fn set_executable(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn unlock(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn link(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
