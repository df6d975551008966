"""What the user docs show, as a flat map from each thing's name to what users rely on in it."""

import dataclasses
import importlib
import inspect
import pkgutil
import re
import typing
from pathlib import Path

import duckdb
import pydantic
import typer

import evalplatform
from evalplatform.cli import app
from evalplatform.pipeline.kinds import all_kinds
from tests.platform.manual import USER_PAGES

REQUIRED = "required"


def _default(value):
    if value is inspect.Parameter.empty:
        return REQUIRED
    return "optional" if " at 0x" in repr(value) else repr(value)


def _arguments(place, function):
    if hasattr(function, "model_rebuild"):  # a model has no signature until its first use
        function.model_rebuild()
    parameters = inspect.signature(function).parameters.values()
    for position, parameter in enumerate(parameters):
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        facts = ["optional" if is_variadic else _default(parameter.default)]
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            facts.append(f"position {position}")
        yield f"{place} / {parameter.name}", facts


def _python_names():
    found = pkgutil.walk_packages(evalplatform.__path__, "evalplatform.")
    declaring = [
        module.name
        for module in found
        if "\n__all__ = " in Path(module.module_finder.find_spec(module.name).origin).read_text()
    ]
    for module in map(importlib.import_module, ("evalplatform", *declaring)):
        for name in module.__all__:
            place, thing = f"python {module.__name__}.{name}", getattr(module, name)
            yield place, []
            is_warning = inspect.isclass(thing) and issubclass(thing, Warning)  # has no signature
            if (inspect.isfunction(thing) or inspect.isclass(thing)) and not is_warning:
                yield from _arguments(place, thing)
            if not inspect.isclass(thing):
                continue
            fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
            yield from ((f"{place}.{field.name}", []) for field in fields)
            ours = [base for base in thing.__mro__ if base.__module__.startswith("evalplatform")]
            members = {name: value for base in ours[::-1] for name, value in vars(base).items()}
            for member, value in members.items():
                if not member.startswith("_"):
                    yield f"{place}.{member}", []
                    if inspect.isfunction(value):
                        yield from _arguments(f"{place}.{member}", value)


def _documented_python_names():
    """A public function's arguments are in its `help()`. Of a class, only what the docs name."""
    text = "\n".join(page.read_text("utf-8") for page in USER_PAGES)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
    shown = set(re.findall(r"\w+", code))
    for place, facts in _python_names():
        thing, _, argument = place.partition(" / ")
        *_, owner, name = thing.split(".")
        is_of_a_class = name[0].isupper() or owner[0].isupper()
        is_named = name in shown and (not argument or argument in shown or REQUIRED in facts)
        if is_named or not is_of_a_class:
            yield place, [fact for fact in facts if _is_promised(fact, facts, is_of_a_class)]


def _is_promised(fact, facts, is_of_a_class):
    """The docs give a class's optional arguments by name, so their order is free."""
    return not (is_of_a_class and fact.startswith("position") and REQUIRED not in facts)


def _commands():
    root = typer.main.get_command(app)
    for name, command in {"": root, **root.commands}.items():
        yield f"command {name}", []
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        for parameter in command.params:
            facts = [REQUIRED if parameter.required else str(parameter.default)]
            choices = getattr(parameter.type_descriptor.annotation, "__members__", ())
            facts += [f"choice {choice}" for choice in choices]
            facts += [f"variable {parameter.envvar}"] if parameter.envvar else []
            spellings = parameter.opts
            if parameter in arguments:
                spellings = [f"argument {arguments.index(parameter)}"]
            yield from ((f"command {name} / {spelling}", facts) for spelling in spellings)


def _leaves(annotation):
    if typing.get_origin(annotation) is typing.Literal or not typing.get_args(annotation):
        return [annotation]
    return [leaf for inner in typing.get_args(annotation) for leaf in _leaves(inner)]


def _settings(place, model):
    for name, field in model.model_fields.items():
        key, leaves = f"{place} / {field.alias or name}", _leaves(field.annotation)
        default = field.get_default(call_default_factory=True)
        facts = ["optional" if isinstance(default, pydantic.BaseModel) else repr(default)]
        facts = [REQUIRED] if field.is_required() else facts
        yield key, facts + [f"choice {c}" for leaf in leaves for c in typing.get_args(leaf)]
        for leaf in leaves:
            if inspect.isclass(leaf) and issubclass(leaf, pydantic.BaseModel):
                yield from _settings(key, leaf)


def _columns(database):
    with duckdb.connect(Path(database).resolve(), read_only=True) as db:
        columns = db.sql(
            "SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns() "
            "WHERE NOT internal"
        ).fetchall()
    for schema, table, column, sql_type in columns:
        yield f"table {schema}.{table} / {column}", [sql_type]


def _dagster_names():
    from evalplatform.definitions import defs

    graph = defs.resolve_asset_graph()
    yield from ((f"asset {key.to_user_string()}", []) for key in graph.get_all_asset_keys())
    for thing in (*defs.jobs, *defs.sensors, *defs.schedules):
        yield f"automation {thing.name}", []


def public_surface(database, *, documented_only=False):
    """`database` is the catalog of any workspace that this code has run in."""
    names = _documented_python_names() if documented_only else _python_names()
    settings = [item for k in all_kinds() for item in _settings(f"setting {k.name}", k.settings)]
    parts = (names, _commands(), settings, _columns(database), _dagster_names())
    return dict(sorted(item for part in parts for item in part))


def breaks(released, present):
    """What a program written against `released` could trip over in `present`."""
    found = []
    for name, facts in released.items():
        if name not in present:
            found.append(f"{name} is gone")
        elif lost := set(facts) - set(present[name]) - {REQUIRED}:
            found.append(f"{name} no longer has {sorted(lost)}")
    owners = {name.rpartition(" / ")[0] for name in released} | released.keys()
    for name, facts in present.items():
        was_required = REQUIRED in released.get(name, ())
        if REQUIRED in facts and not was_required and name.rpartition(" / ")[0] in owners:
            found.append(f"{name} is newly required")
    return found
