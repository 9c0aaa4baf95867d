"""From `file.py:attr` or `package.module:attr` to the object that it names."""

import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from hitl_tui.model import Refused

UNDER_MAIN = 'Put that part under `if __name__ == "__main__":`'


class RunsOnImport(BaseException):
    """Not an Exception, which the module might catch."""


class Importer:
    def __init__(self, root: Path, dependencies: list[str]) -> None:
        self.root = root
        folders = [root, *((root / name).resolve() for name in dependencies)]
        self.folders = [f for folder in folders for f in (folder, folder / "src") if f.is_dir()]
        sys.path[:0] = map(str, dict.fromkeys(self.folders))
        self.modules: list[ModuleType] = []
        # An application that ran as a script stored its classes as `__main__.Name`.
        sys.modules["__main__"].__getattr__ = self._from_any_module  # type: ignore[method-assign]

    def _from_any_module(self, name: str) -> Any:
        for module in self.modules:
            if not name.startswith("__") and hasattr(module, name):
                return getattr(module, name)
        raise AttributeError(f"no graph's module has {name}")

    def find(self, spec: str) -> Any:
        target, _, attribute = spec.rpartition(":")
        if not target:
            raise Refused(f"{spec} must look like file.py:attr or package.module:attr.")
        try:
            is_file = target.endswith(".py") or "/" in target
            module = self._from_file(target) if is_file else importlib.import_module(target)
        except Refused:
            raise
        except BaseException as error:  # A script may well call sys.exit().
            raise Refused(f"{target} does not import: {explain(error)}") from None
        if module not in self.modules:
            self.modules.append(module)
        value: Any = module
        for name in attribute.split("."):
            if not hasattr(value, name):
                graphs = [k for k, v in vars(module).items() if hasattr(v, "nodes")]
                hint = f" It has {', '.join(graphs)}." if graphs else ""
                raise Refused(f"{target} has no attribute {attribute}.{hint}")
            value = getattr(value, name)
        return value

    def _from_file(self, target: str) -> ModuleType:
        """Imported under the name that the application would use: rows name classes by it."""
        file = (self.root / Path(target).expanduser()).resolve()
        if not file.is_file():
            raise Refused(f"There is no file {file}.")
        top = file.parent
        while (top / "__init__.py").exists():
            top = top.parent
        above = [folder for folder in self.folders if top.is_relative_to(folder.resolve())]
        base = max(above, key=lambda folder: len(folder.parts), default=top).resolve()
        sys.path += [str(f) for f in {top, file.parent} if str(f) not in sys.path]
        parts = [p for p in file.relative_to(base).with_suffix("").parts if p != "__init__"]
        name = ".".join(parts)
        found: Any = None
        with suppress(ModuleNotFoundError, ValueError):
            found = all(map(str.isidentifier, parts)) and importlib.util.find_spec(name)
        if found and found.origin and Path(found.origin).resolve() == file:
            return importlib.import_module(name)
        # The name is taken, as by a file called email.py, or is no name at all.
        name = "_".join(file.with_suffix("").parts[1:]).replace(".", "_")
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, file)
            if spec is None or spec.loader is None:
                raise Refused(f"{file} is not a Python file.")
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def explain(error: BaseException) -> str:
    """The error on one line, with the last place in the user's own code."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_project_file(frame.filename)]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    if isinstance(error, RunsOnImport):
        what = "runs its graph on a real database, or changes a thread there,"
        return f"it {what} whenever it is imported{place}. {UNDER_MAIN}."
    if isinstance(error, EOFError):
        return f"it asks for input whenever it is imported{place}. {UNDER_MAIN}."
    if isinstance(error, ModuleNotFoundError):
        place += f". Install it for {sys.executable}, or name another interpreter with --python"
    return one_line_of(error) + place


def one_line_of(error: BaseException) -> str:
    """Its type and text. An error's own `__str__` may fail, or give text that is not Unicode."""
    text = "(its text cannot be printed)"
    with suppress(Exception):
        text = str(error).encode(errors="backslashreplace").decode()
    return f"{type(error).__name__}: {text}"


_LIBRARIES = (str(Path(inspect.__file__).parent), f"{Path(__file__).parents[2]}{os.sep}", "<")


def is_project_file(filename: str) -> bool:
    is_example = "/hitl_tui/examples/" in Path(filename).as_posix()
    return is_example or not (filename.startswith(_LIBRARIES) or "-packages" in filename)


async def build(value: Any, kind: Any, stack: AsyncExitStack, arguments: Any = lambda _: {}) -> Any:
    """Call, await and enter a factory until it gives this kind of thing. None if it never does."""
    for _ in range(5):
        if isinstance(value, kind):
            return value
        if inspect.isawaitable(value):
            value = await value
        elif hasattr(value, "__aenter__") and not inspect.isclass(value):
            value = await stack.enter_async_context(value)
        elif hasattr(value, "__enter__") and not inspect.isclass(value):
            value = stack.enter_context(value)
        elif callable(value):
            value = value(**arguments(value))
    return None
