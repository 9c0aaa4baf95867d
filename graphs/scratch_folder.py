"""Where the examples have their effects: ./scratch, in the folder that they run in."""

from pathlib import Path


def scratch(name: str) -> Path:
    folder = Path("scratch").resolve()
    path = (folder / name).resolve()
    if not path.is_relative_to(folder):
        raise ValueError(f"{name} is outside the scratch folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def append(name: str, line: str) -> None:
    with scratch(name).open("a", encoding="utf-8") as file:
        print(line, file=file)
