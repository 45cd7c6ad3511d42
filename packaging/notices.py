"""The licences of all that is linked into the programs, as one text.

Every word of a licence is copied from the crate, the toolchain or the system's package that was linked.
"""

import html
import json
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from contents import File
from executable import Executable
from project import NAME, ROOT, TARGETS, VERSION, Refusal, Target, require

# At any depth of a crate, since code that it has copied in brings its own licence.
LICENCE_PATH = re.compile(r"(^|/)\.?(un)?(licen[sc]e|copying|copyright|notice)", re.IGNORECASE)
LGPL = Path("/usr/share/common-licenses/LGPL-2.1")
RULE = "=" * 78


@dataclass(frozen=True)
class Part:
    """Some code of others, with the texts that must go with it by their names."""

    title: str
    about: str
    texts: dict[str, str]


def of_programs(target: Target, built: Executable) -> File:
    """For a package that holds the programs of one platform."""
    parts = [*_crates([target]), _standard_library()]
    if built.is_static:
        parts.append(_glibc(target))
    return _join(f"sdc {VERSION} for {target.triple} holds the code of others that is listed here.", parts)


def of_all_platforms() -> File:
    """For a package that has npm fetch the programs."""
    opening = (
        f"The programs of sdc {VERSION} hold the code of others that is listed here.\n"
        "They come in a package for each platform, which has its own copy of this file.\n"
        "On Linux, that copy adds the GNU C Library."
    )
    return _join(opening, [*_crates(TARGETS), _standard_library()])


def _join(opening: str, parts: Sequence[Part]) -> File:
    """Most crates have the same few texts, so each is written out once."""
    blocks = [opening]
    first_places: dict[str, str] = {}
    for part in parts:
        blocks.append(f"{RULE}\n{part.title}\n{RULE}\n{part.about}")
        for name, text in part.texts.items():
            words = " ".join(text.split())
            if words in first_places:
                blocks.append(f"--- {name}: the same text as {first_places[words]}, above")
            else:
                first_places[words] = f"{name} of {part.title}"
                blocks.append(f"--- {name}\n\n" + text.strip("\n").rstrip())
    return File("\n\n".join(blocks).encode() + b"\n")


def _crates(targets: Sequence[Target]) -> list[Part]:
    """Without those that only tests, build scripts and macros use."""
    tree = ["cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none"]
    lines = _output(*tree, *(f"--target={target.triple}" for target in targets))
    linked = set(re.findall(r"^(\S+) v(\S+)", lines, re.MULTILINE)) - {(NAME, VERSION)}

    metadata = ["cargo", "metadata", "--locked", "--format-version=1"]
    described = json.loads(_output(*metadata, *(f"--filter-platform={target.triple}" for target in targets)))
    crates = {(crate["name"], crate["version"]): crate for crate in described["packages"]}
    parts = []
    for name, version in sorted(linked):
        crate = crates[name, version]
        folder = Path(crate["manifest_path"]).parent
        texts = _licence_files(folder)
        if not texts:
            raise Refusal(f"{name} {version} is linked in, and {folder} has no licence file to go with it")
        about = [f"Licence: {crate['license'] or 'see below'}"]
        if crate["repository"]:
            about.append(f"Source: {crate['repository']}")
        parts.append(Part(f"{name} {version}", "\n".join(about), texts))
    return parts


def _licence_files(folder: Path) -> dict[str, str]:
    texts = {}
    for path in sorted(folder.rglob("*")):
        name = str(path.relative_to(folder))
        if LICENCE_PATH.search(name) and path.is_file() and path.suffix != ".rs":
            texts[name] = _read(path)
    return texts


def _standard_library() -> Part:
    """From the page that Rust ships for this purpose. It also lists what only other platforms link."""
    folder = Path(_output("rustc", "--print=sysroot")) / "share/doc/rust"
    page = _read(folder / "COPYRIGHT-library.html")
    own, *dependencies = page.partition("<body>")[2].split("<h3>")

    # For the library's own files the page only names the licences, which lie beside it.
    own = _plain(own)
    texts = {path.stem: _read(path) for path in sorted(folder.glob("licenses/*.txt")) if path.stem in own}
    about = [own]
    for dependency in dependencies:
        summary = _plain(dependency.partition("<p><b>Notices:")[0])
        about.append(summary)
        crate = summary.splitlines()[0].split()[-1]
        for name, text in re.findall(r"<summary>(.*?)</summary>\s*<pre>(.*?)</pre>", dependency, re.DOTALL):
            texts[f"{crate}/{_plain(name)}"] = html.unescape(text)
    version = _output("rustc", "--version").split()[1]
    return Part(f"The Rust standard library {version}", "\n\n".join(about), texts)


def _plain(markup: str) -> str:
    lines = html.unescape(re.sub(r"<[^>]*>", "", markup)).splitlines()
    return "\n".join(line.strip() for line in lines if line.strip())


def _glibc(target: Target) -> Part:
    """From the Debian package that has the library which this machine links for `target`."""
    archive = Path(_output(target.linker, "-print-file-name=libc.a")).resolve()
    package = _output("dpkg-query", "--search", str(archive)).partition(": ")[0]
    # A cross toolchain's package names glibc's source in the last field.
    origin = (
        "${Package} ${Version}, from the source package ${source:Package} ${source:Version} ${Built-Using}"
    )
    about = (
        "The programs have the GNU C Library linked in, unchanged. The library and its use\n"
        "are covered by the GNU Lesser General Public License, version 2.1 or later.\n"
        f"Linked: {_output('dpkg-query', '--show', f'--showformat={origin}', package)}\n"
        f"To link the programs with another copy of it, build the source of sdc {VERSION}\n"
        "with `cargo build --release --locked` on a system that has that copy.\n"
        "They also hold parts of libgcc, under the GCC Runtime Library Exception."
    )
    notices = Path("/usr/share/doc", package.partition(":")[0], "copyright")
    return Part("The GNU C Library", about, {"copyright": _read(notices), LGPL.name: _read(LGPL)})


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _output(*words: str) -> str:
    require(words[0])
    done = subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise Refusal(f"`{' '.join(words)}` failed, so the licences of what is linked are not known")
    return done.stdout.strip()
