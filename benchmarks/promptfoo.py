"""The real promptfoo, for benchmarks to compare with: installed from npm, and run with loopback only.

It needs Linux (`unshare`, `ip`), and Node 22.22 or later on PATH or in `node/bin` of its folder.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

VERSION = "0.126.0"
FOLDER = Path(__file__).parent / ".promptfoo"

_NODE = (22, 22)
_OFF = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
_OUTSIDE = "REGRESS_BENCHMARK_OUTSIDE"


@dataclass(frozen=True)
class Promptfoo:
    folder: Path

    @property
    def _path(self) -> str:
        return f"{self.folder.absolute() / 'node' / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def install(self) -> None:
        """Only this needs a network. No install script is run."""
        node = shutil.which("node", path=self._path)
        version = subprocess.check_output([node, "-p", "process.versions.node"], text=True) if node else "0"
        if tuple(map(int, version.split(".")[:2])) < _NODE:
            sys.exit(f"promptfoo needs Node 22.22 or later, on PATH or in {self.folder / 'node' / 'bin'}.")
        self._add("promptfoo", VERSION)
        # Of the optional packages, mostly providers' SDKs, only the database's binary is needed.
        binary = f"@libsql/linux-{'arm64' if platform.machine() == 'aarch64' else 'x64'}-gnu"
        self._add(binary, str(self._installed("libsql")))

    def run(self, *arguments: str, cwd: Path, **environment: str) -> subprocess.CompletedProcess[str]:
        own = self.environment(cwd) | environment
        return subprocess.run(self.command(*arguments), cwd=cwd, env=own, capture_output=True, text=True)

    def command(self, *arguments: str) -> list[str]:
        if not _is_isolated():
            raise RuntimeError("promptfoo calls out even with telemetry off. Call loopback_only() first.")
        script = self.folder.absolute() / "node_modules" / "promptfoo" / "dist" / "src" / "entrypoint.js"
        return ["node", str(script), *arguments]

    def environment(self, home: Path) -> dict[str, str]:
        """It keeps its state in `home`, and sees none of the caller's environment, so no key."""
        own = {"PATH": self._path, "HOME": str(home), "PROMPTFOO_PYTHON": sys.executable}
        return own | {f"PROMPTFOO_DISABLE_{name}": "1" for name in _OFF}

    def _installed(self, package: str) -> str | None:
        manifest = self.folder / "node_modules" / package / "package.json"
        return json.loads(manifest.read_bytes())["version"] if manifest.is_file() else None

    def _add(self, package: str, version: str) -> None:
        if self._installed(package) == version:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        command = ["npm", "install", "--prefix", str(self.folder), f"{package}@{version}", "--save-exact"]
        command += ["--ignore-scripts", "--omit=optional", "--no-package-lock", "--no-audit", "--no-fund"]
        command += ["--no-update-notifier"]
        if subprocess.run(command, env=os.environ | {"PATH": self._path}).returncode:
            sys.exit(f"npm could not install {package}@{version}.")


def loopback_only() -> None:
    """Starts this program again in a network namespace of its own. Start a mock server after this."""
    if not _is_isolated():
        if not (shutil.which("unshare") and shutil.which("ip")):
            sys.exit("promptfoo is run with loopback only, which needs Linux with `unshare` and `ip`.")
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.orig_argv[1:]]
        sys.stdout.flush()
        os.environ[_OUTSIDE] = _namespace()
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *inside])


def _namespace() -> str:
    return str(Path("/proc/self/ns/net").readlink())


def _is_isolated() -> bool:
    return _OUTSIDE in os.environ and os.environ[_OUTSIDE] != _namespace()
