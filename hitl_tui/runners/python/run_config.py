"""A run's config and context: restored from its thread or taken from the settings, or refused."""

import inspect
from contextlib import AsyncExitStack
from difflib import get_close_matches
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from hitl_tui.checkpoints.names import BOOKKEEPING
from hitl_tui.model import Refused
from hitl_tui.model.redact import learn_secrets, secret_fields
from hitl_tui.runners.protocol import GraphSpec
from hitl_tui.runners.python.config_reads import ANY_KEY
from hitl_tui.runners.python.needs import Needs
from hitl_tui.runners.python.suppliers import ThreadFacts, arguments_of, supply

STARTED_HERE = "hitl_started"
# LangGraph and we supply these keys.
OWN_PREFIXES = ("hitl_", "ls_", "lc_", "checkpoint_", "langgraph_", "__")


class RunConfig(NamedTuple):
    config: dict[str, Any]
    context: Any = None
    secrets: frozenset[str] = frozenset()  # The keys that must not be stored with the thread.


def _scalars(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if isinstance(value, str | int | float)}


def _restored(metadata: dict[str, Any]) -> dict[str, Any]:
    """LangGraph stores the scalars of a run's `configurable` and `metadata` as one mapping."""
    stored = _scalars(metadata).items()
    return {k: v for k, v in stored if not (k in BOOKKEEPING or k.startswith(OWN_PREFIXES))}


def config_of(
    name: str, spec: GraphSpec, thread_id: str, metadata: dict[str, Any], given: Any = None
) -> RunConfig:
    """`given` stands in for a `configurable` that is a function. There is no context yet."""
    given = spec.configurable if isinstance(spec.configurable, dict) else given or {}
    secrets = frozenset((*spec.secrets, *secret_fields(_scalars(given))))
    restored = {k: v for k, v in _restored(metadata).items() if k not in secrets}
    # A run's metadata goes to its tracer, and a secret here was most likely a configurable value.
    hidden = secret_fields(restored)
    labels = {"graph_id": name} | {k: v for k, v in restored.items() if k not in hidden}
    if not metadata or STARTED_HERE in metadata:
        labels[STARTED_HERE] = True
    config: dict[str, Any] = {
        "configurable": restored | given | {"thread_id": thread_id},
        "metadata": labels | (spec.metadata or {}),
    }
    config |= {"tags": spec.tags} if spec.tags else {}
    limit = {"recursion_limit": spec.recursion_limit} if spec.recursion_limit else {}
    return RunConfig(config | limit, None, secrets)


class Configurer:
    """Gives each run of one graph its config and context. `suppliers` are by their specs."""

    def __init__(
        self, name: str, spec: GraphSpec, sample: Any, needs: Needs, suppliers: dict[str, Any]
    ) -> None:
        self._name, self._spec, self._sample, self._needs = name, spec, sample, needs
        self._suppliers = suppliers
        self._arguments = {spec: arguments_of(spec, found) for spec, found in suppliers.items()}

    def check(self, thread_id: str, metadata: dict[str, Any]) -> None:
        """Refuses what it can without calling the project's functions."""
        if not isinstance(self._spec.configurable, str):
            config = config_of(self._name, self._spec, thread_id, metadata).config
            self._check_config(config)
            if not isinstance(self._spec.context, str):
                self._context_from(config)

    async def for_run(self, thread: ThreadFacts, stack: AsyncExitStack) -> RunConfig:
        spec, given = self._spec, None
        if isinstance(spec.configurable, str):
            given = await self._supply(spec.configurable, thread, dict, stack)
            if not isinstance(given, dict):
                raise Refused(f"{spec.configurable} gave a {type(given).__name__}, not a dict.")
            learn_secrets(_scalars(given))
        run = config_of(self._name, spec, thread.id, thread.metadata, given)
        self._check_config(run.config)
        if isinstance(spec.context, str):
            schema = self._sample.context_schema
            return run._replace(context=await self._supply(spec.context, thread, schema, stack))
        return run._replace(context=self._context_from(run.config))

    async def _supply(
        self, spec: str, thread: ThreadFacts, kind: Any, stack: AsyncExitStack
    ) -> Any:
        names = self._arguments[spec]
        facts = {"thread_id": thread.id, "metadata": _restored(thread.metadata)}
        if "state" in names:
            facts["state"] = await thread.read_state()
        given = {name: facts[name] for name in names}
        return await supply(spec, self._suppliers[spec], given, kind, stack)

    def _check_config(self, config: dict[str, Any]) -> None:
        """A key that the code reads and the thread lacks may have held a list or a dict."""
        if STARTED_HERE in config["metadata"]:
            return
        for section, readers in self._needs.config.items():
            table = getattr(self._spec, section)
            known = {
                *config.get(section, ()),
                *(self._sample.config or {}).get(section, ()),
                "thread_id",
            }
            lacking = [
                key for key in sorted(readers.keys() - known) if not key.startswith(OWN_PREFIXES)
            ]
            if table is None and lacking:
                raise Refused(self._not_stored(section, lacking))
            for key in table.keys() - readers.keys() if isinstance(table, dict) else ():
                for meant in get_close_matches(key, lacking, 1, cutoff=0.85):
                    why = f"`{section}` in hitl.toml sets {key}, but {self._name} reads {meant}."
                    raise Refused(f"{why} Correct the name, or set both.")

    def _not_stored(self, section: str, keys: list[str]) -> str:
        readers = self._needs.config[section]
        words = {ANY_KEY: "keys that hitl-tui cannot list"}
        reads = ", ".join(f"{words.get(key, key)} (in {readers[key]})" for key in keys)
        named = [key for key in keys if key != ANY_KEY] or ["KEY"]
        example = "{ " + ", ".join(f"{key} = ..." for key in named) + " }"
        example = "[ ... ]" if section == "tags" else example
        return (
            f'{self._name} reads from config["{section}"]: {reads}. A checkpoint keeps no list or'
            " dict of a run's config, so the application may have passed more than this thread"
            " shows. Set what it passes in hitl.toml, or leave the brackets empty if there is no"
            f" more:\n  [graphs.{self._name}]\n  {section} = {example}"
        )

    def _context_from(self, config: dict[str, Any]) -> Any:
        """Checkpoints store no context. Its defaults are used only on threads that we began."""
        given, schema = self._spec.context, self._sample.context_schema
        assert not isinstance(given, str)
        bases = getattr(schema, "__mro__", ())
        fields = {field for base in bases for field in inspect.get_annotations(base)}
        fields = set(getattr(schema, "model_fields", fields))
        restored = {key: value for key, value in config["configurable"].items() if key in fields}
        is_known = STARTED_HERE in config["metadata"] and schema is not None
        problem = ""
        is_restored = fields and fields <= restored.keys()
        if given is not None or is_known or is_restored or not self._needs.context:
            values = restored | (given or {})
            try:
                return TypeAdapter(schema).validate_python(values) if schema else given
            except ValidationError as error:
                first = error.errors()[0]
                problem = f" ({'.'.join(map(str, first['loc']))}: {first['msg']})"
            except Exception:  # Pydantic cannot read the schema, so LangGraph builds the context.
                return values
        example = ", ".join(f"{field} = ..." for field in sorted(fields))
        raise Refused(
            f"{self._name} needs a context, and checkpoints do not hold one{problem}. Set it in"
            f" hitl.toml; an empty table takes its defaults:\n  [graphs.{self._name}]"
            f"\n  context = {{ {example} }}"
        )
