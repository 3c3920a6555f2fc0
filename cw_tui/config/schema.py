"""The JSON Schema of cw.toml, made from the models that read it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, PydanticUserError
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from pydantic_core import core_schema

from adapters.agents import registry
from adapters.agents.contract import Unavailable
from adapters.tables import write_duration
from adapters.text import one_line
from cw_tui.config.settings import Settings

Schema = dict[str, Any]


class _AsWritten(GenerateJsonSchema):
    """Describes what a person writes, where that differs from what the model holds."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Schema:
        return self.generate_inner(schema["schema"])  # TOML has no null

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Schema:
        found = super().default_schema(schema)
        if found.get("default") is None:
            found.pop("default", None)
        elif is_duration(found) and not isinstance(found["default"], str):
            found["default"] = write_duration(found["default"])
        return found

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Schema:
        found = super().function_before_schema(schema)
        takes_one_string = found.get("type") == "array" and found["items"].get("type") == "string"
        return {"anyOf": [found, {"type": "string"}]} if takes_one_string else found


def is_duration(schema: Schema) -> bool:
    return {"const": 0} in schema.get("anyOf", ())


def settings_schema(adapters: Iterable[str]) -> tuple[Schema, list[str]]:
    """Also returns why an adapter's options were left out."""
    names = list(adapters)
    options, channels, faults = {}, {}, []
    for name in names:
        try:
            options[name], channels[name] = _options_of(name)
        except Unavailable as fault:
            faults.append(str(fault))
    models = [(model, "validation") for model in (Settings, *options.values())]
    references, whole = models_json_schema(models, schema_generator=_AsWritten)  # type: ignore[arg-type]
    definitions = whole["$defs"]
    rules = [
        {
            "if": {"properties": {"adapter": {"const": name}}, "required": ["adapter"]},
            "then": {"properties": {"options": references[model, "validation"], "channel": {"enum": channels[name]}}},
        }
        for name, model in options.items()
    ]
    definitions["AdapterRules"] = {"allOf": rules}
    for table in ("AgentSettings", "AgentEntry"):
        definitions[table]["properties"]["adapter"]["enum"] = ["auto", *names]
        definitions[table]["allOf"] = [{"$ref": "#/$defs/AdapterRules"}]
    definitions["SessionMatch"]["properties"]["match"] = {"$ref": "#/$defs/SessionMatch"}
    top = definitions.pop("Settings")
    top["properties"]["$schema"] = {"type": "string"}
    return {"$schema": _AsWritten.schema_dialect, **top, "title": "cw.toml", "$defs": definitions}, faults


def _options_of(name: str) -> tuple[type[BaseModel], list[str]]:
    adapter = registry.load(name)
    try:
        adapter.Options.model_json_schema(schema_generator=_AsWritten)
    except (AttributeError, PydanticUserError) as error:
        raise Unavailable(f'The options of "{name}" have no schema ({one_line(str(error))}). Update it.') from error
    return adapter.Options, ["auto", *adapter.channels]
