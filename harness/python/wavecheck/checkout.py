"""The commit that a file was checked out from. Run by itself, this prints wavecheck's own."""

import os
import subprocess
from pathlib import Path

DIRTY = "-dirty"


def commit_of(file: Path) -> str:
    """With DIRTY after it if a tracked file has changed.

    Empty unless git tracks that very file: a virtual environment may lie in any repository.
    """
    # A git hook's variables would name another repository.
    environment = {name: text for name, text in os.environ.items() if not name.startswith("GIT_")}

    def git(*words: str) -> list[str]:
        command = ["git", "--no-optional-locks", "--literal-pathspecs", *words]
        done = subprocess.run(
            command, cwd=file.parent, env=environment, capture_output=True, check=True
        )
        return done.stdout.decode(errors="replace").splitlines()

    try:
        git("ls-files", "--error-unmatch", "--", file.name)
        commit = git("rev-parse", "HEAD")[0]
        return commit + (DIRTY if git("status", "--porcelain", "--untracked-files=no") else "")
    except (OSError, subprocess.CalledProcessError):
        return ""


def own_commit() -> str:
    """Sources that came in a wheel have it in a file: see scripts/wheel_hook.py."""
    root = Path(__file__).parents[3]
    if (root / ".git").exists():
        return commit_of(root / "CMakeLists.txt")
    return (root / "COMMIT").read_text() if (root / "COMMIT").is_file() else ""


if __name__ == "__main__":
    print(own_commit(), end="")
