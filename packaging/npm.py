"""The npm packages: one with the binaries of each platform, the command, and the plugin.

The last two depend on all of the first kind optionally, and npm installs the one that fits. None has
an install script.
"""

from collections.abc import Mapping
from pathlib import Path

from contents import Contents, File, from_json, programs, read, sources, write_tarball
from project import (
    DESCRIPTION,
    FILES,
    KEYWORDS,
    LICENSE,
    NAME,
    NOTICES,
    PROGRAMS,
    REPOSITORY,
    TARGETS,
    VERSION,
    Target,
)

PLUGIN = f"{NAME}-plugin"


def write_platform(target: Target, binaries: Path, notices: File, out: Path) -> Path:
    fields = {
        "description": f"The binaries of {NAME} for {target.os} on {target.npm_cpu}",
        **_fits(target),
        # Yarn would otherwise keep them in a zip file.
        "preferUnplugged": True,
    }
    return _write(_name_for(target), fields, programs(binaries, "bin/"), notices, out)


def write_command(notices: File, out: Path) -> Path:
    fields = {
        # npx runs the command that has the package's name.
        "bin": {"sdc": "bin/sdc.js", NAME: "bin/sdc.js"},
        "engines": {"node": ">=16"},
        "optionalDependencies": _platforms(),
    }
    return _write(NAME, fields, {"bin/sdc.js": read(FILES / "sdc.js")}, notices, out)


def write_plugin(notices: File, out: Path) -> Path:
    """The marketplace's plugin, with the binaries as its hook."""
    contents = {name.removeprefix("plugin/"): file for name, file in sources("plugin").items()}
    for name, file in contents.items():
        if name.startswith("hooks/"):
            contents[name] = File(file.content.replace(b"/scripts/launch", b"/bin/sdc-hook"))
    for program in PROGRAMS:
        contents[f"bin/{program}"] = read(FILES / "first-run")
    # Claude Code runs `npm ci`, and without this file it installs no dependency and reports success.
    contents["npm-shrinkwrap.json"] = from_json(_plugin_lock())
    return _write(PLUGIN, {"optionalDependencies": _platforms()}, contents, notices, out)


def _plugin_lock() -> dict[str, object]:
    """It names no address, so that npm asks whichever registry the user has set."""
    root = {"name": PLUGIN, "version": VERSION}
    packages: dict[str, object] = {"": {**root, "optionalDependencies": _platforms()}}
    for target in TARGETS:
        packages[f"node_modules/{_name_for(target)}"] = {
            "version": VERSION,
            "optional": True,
            **_fits(target),
        }
    return {**root, "lockfileVersion": 3, "requires": True, "packages": packages}


def _name_for(target: Target) -> str:
    return f"{NAME}-{target.os}-{target.npm_cpu}"


def _fits(target: Target) -> dict[str, object]:
    return {"os": [target.os], "cpu": [target.npm_cpu]}


def _platforms() -> dict[str, str]:
    return {_name_for(target): VERSION for target in TARGETS}


def _write(name: str, fields: Mapping[str, object], contents: Contents, notices: File, out: Path) -> Path:
    manifest: dict[str, object] = {
        "name": name,
        "version": VERSION,
        "description": DESCRIPTION,
        "license": LICENSE,
        "keywords": KEYWORDS,
        **fields,
    }
    if REPOSITORY:
        manifest["repository"] = {"type": "git", "url": f"git+{REPOSITORY}.git"}
    everything = {"package.json": from_json(manifest), **sources("LICENSE", "README.md"), **contents}
    everything[NOTICES] = notices
    return write_tarball(out / f"{name}-{VERSION}.tgz", "package", everything)
