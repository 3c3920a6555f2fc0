"""The JSON Schema of cw.toml, made from the models that read it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from pydantic import BaseModel, PydanticUserError
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from pydantic_core import core_schema

from adapters.agents import registry
from adapters.agents.contract import Unavailable
from adapters.tables import write_duration
from adapters.text import one_line
from cw_tui.config.settings import Settings

Schema = dict[str, Any]


class _AdapterChoices(NamedTuple):
    options: type[BaseModel]
    channels: list[str]


class _AsWritten(GenerateJsonSchema):
    """Describes what a person writes, where that differs from what the model holds."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Schema:
        return self.generate_inner(schema["schema"])  # TOML has no null

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Schema:
        result = super().default_schema(schema)
        default = result.get("default")
        if default is None:
            result.pop("default", None)
        elif is_duration(result) and not isinstance(default, str):
            result["default"] = write_duration(default)
        return result

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Schema:
        result = super().function_before_schema(schema)
        takes_one_string = result.get("type") == "array" and result["items"].get("type") == "string"
        return {"anyOf": [result, {"type": "string"}]} if takes_one_string else result


def is_duration(schema: Schema) -> bool:
    return {"const": 0} in schema.get("anyOf", ())


def settings_schema(adapters: Iterable[str]) -> tuple[Schema, list[str]]:
    """Also returns why an adapter's options were left out."""
    names = list(adapters)
    adapter_by_name = {}
    errors = []
    for name in names:
        try:
            adapter_by_name[name] = _describe_adapter(name)
        except Unavailable as error:
            errors.append(str(error))
    models: list[type[BaseModel]] = [Settings, *(adapter.options for adapter in adapter_by_name.values())]
    references, whole = models_json_schema([(model, "validation") for model in models], schema_generator=_AsWritten)
    rules = [
        _adapter_rule(name, references[adapter.options, "validation"], adapter.channels)
        for name, adapter in adapter_by_name.items()
    ]
    definitions = whole["$defs"]
    definitions["AdapterRules"] = {"allOf": rules}
    for table in ("AgentSettings", "AgentEntry"):
        definitions[table]["properties"]["adapter"]["enum"] = ["auto", *names]
        definitions[table]["allOf"] = [{"$ref": "#/$defs/AdapterRules"}]
    _describe_fallbacks(definitions, [name for name in names if name not in registry.JOINING])
    definitions["SessionMatch"]["properties"]["match"] = {"$ref": "#/$defs/SessionMatch"}
    top = definitions.pop("Settings")
    top["properties"]["$schema"] = {"type": "string"}
    return {"$schema": _AsWritten.schema_dialect, **top, "title": "cw.toml", "$defs": definitions}, errors


def _describe_fallbacks(definitions: Schema, adapters: list[str]) -> None:
    """Each is a table or only an adapter's name, and a single one needs no list."""
    definitions["FallbackSettings"]["properties"]["adapter"]["enum"] = adapters
    definitions["FallbackSettings"]["allOf"] = [{"$ref": "#/$defs/AdapterRules"}]
    for table in ("AgentSettings", "AgentEntry"):
        fallback = definitions[table]["properties"]["fallback"]
        del fallback["type"]
        forms = [fallback.pop("items"), {"type": "string", "enum": adapters}]
        fallback["anyOf"] = [{"type": "array", "items": {"anyOf": forms}}, *forms]


def _adapter_rule(name: str, options: Schema, channels: list[str]) -> Schema:
    return {
        "if": {"properties": {"adapter": {"const": name}}, "required": ["adapter"]},
        "then": {"properties": {"options": options, "channel": {"enum": channels}}},
    }


def _describe_adapter(name: str) -> _AdapterChoices:
    adapter = registry.load(name)
    try:
        adapter.Options.model_json_schema(schema_generator=_AsWritten)
    except (AttributeError, PydanticUserError) as error:
        raise Unavailable(f'The options of "{name}" have no schema ({one_line(str(error))}). Update it.') from error
    return _AdapterChoices(adapter.Options, ["auto", *adapter.channels])
