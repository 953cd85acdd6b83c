"""JSON schemas: checking one, and making a grammar for llguidance of it."""

import json
from collections.abc import Mapping
from typing import Any, Self

from desktop_vlm.errors import UsageError
from desktop_vlm.language import tr
from desktop_vlm.wording import one_line

LONGEST_SCHEMA = 100_000  # characters, without its indentation
_LONGEST_HINT = 1500  # characters of the schema's own words that go into the prompt
_LONGEST_CAUSE = 300
_OPENING = frozenset(("additionalProperties", "patternProperties", "minProperties", "anyOf", "$ref"))


class Schema(str):
    """The text of a schema that can be enforced."""

    __slots__ = ()

    @classmethod
    def of(cls, given: object) -> Self:
        """From a mapping, or its JSON."""
        if isinstance(given, cls):
            return given
        try:
            schema = json.loads(given) if isinstance(given, str | bytes) else given
            if not isinstance(schema, Mapping):
                raise UsageError(tr("A JSON schema is an object, such as {example}.", example='{"type": "object"}'))
            text = cls(json.dumps(dict(schema), ensure_ascii=False, allow_nan=False).encode().decode())
        except (TypeError, ValueError, RecursionError) as error:
            raise UsageError(tr("The schema is not JSON ({cause}). Correct it.", cause=_brief(error))) from None
        if len(text) > LONGEST_SCHEMA:
            raise UsageError(tr("A schema may have {limit:,} characters. Shorten it.", limit=LONGEST_SCHEMA))
        from llguidance import LLMatcher

        try:
            has_failed, causes = LLMatcher.validate_grammar_with_warnings(text.grammar())
        except ValueError as error:
            raise unenforceable(error) from None
        if has_failed:
            raise unenforceable(causes[0])
        return text

    def grammar(self) -> str:
        """White space is fixed, or a model could write it for ever. A schema cannot ask to be enforced in part."""
        from llguidance import LLMatcher

        schema = {key: value for key, value in json.loads(self).items() if key != "x-guidance"}
        is_combined = '"allOf"' in self or '"oneOf"' in self  # its parts would shut out each other's keys
        return LLMatcher.grammar_from_json_schema(
            json.dumps(schema if is_combined else _closed(schema)),
            {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "},
        )

    def put_to(self, question: str) -> str:
        """The model is given each key as it comes to it, but what a key means it has to be told."""
        properties = json.loads(self).get("properties")
        meanings = [
            f"{key}: {one_line(each['description'])}"
            for key, each in (properties.items() if isinstance(properties, dict) else ())
            if isinstance(each, dict) and isinstance(each.get("description"), str)
        ]
        request = [] if "json" in question.lower() else ["Answer in JSON."]
        return "\n".join(filter(None, [question, *request, "\n".join(meanings)[:_LONGEST_HINT]]))


def _closed(schema: Any) -> Any:
    """An object that names its keys gets no others. They are allowed, but a small model would invent them endlessly."""
    if isinstance(schema, list):
        return list(map(_closed, schema))
    if not isinstance(schema, dict):
        return schema
    closed = dict(schema)
    for key in ("properties", "$defs", "definitions"):
        if isinstance(inner := schema.get(key), dict):
            closed[key] = {name: _closed(each) for name, each in inner.items()}
    closed |= {key: _closed(schema[key]) for key in ("items", "prefixItems") if key in schema}
    if "anyOf" in schema and "properties" not in schema:
        closed["anyOf"] = _closed(schema["anyOf"])
    named, required = closed.get("properties"), schema.get("required", [])
    is_whole = isinstance(named, dict) and isinstance(required, list) and set(map(str, required)) <= set(named)
    if named and is_whole and _OPENING.isdisjoint(schema):
        closed["additionalProperties"] = False
    return closed


def _brief(cause: object) -> str:
    return str(cause).strip().partition("\n")[0][:_LONGEST_CAUSE]


def unenforceable(cause: object) -> UsageError:
    return UsageError(tr("The schema cannot be enforced ({cause}). Change that part of it.", cause=_brief(cause)))
