"""The archives of a release. `package.metadata.binstall` in Cargo.toml has the same names."""

import hashlib
from pathlib import Path

from contents import File, programs, sources, write_tarball
from project import NOTICES, VERSION, Target


def write(target: Target, binaries: Path, notices: File, out: Path) -> list[Path]:
    """Writes the archive, and its checksum in the form that `sha256sum --check` reads."""
    name = f"sdc-v{VERSION}-{target.triple}"
    contents = programs(binaries, "") | sources("LICENSE", "README.md", "CHANGELOG.md", "hooks", "schema")
    contents[NOTICES] = notices
    archive = write_tarball(out / f"{name}.tar.gz", name, contents)
    checksum = out / f"{archive.name}.sha256"
    checksum.write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n")
    return [archive, checksum]
